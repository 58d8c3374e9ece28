package api

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// observe counts and times requests by route, and turns a panic into a problem.
func (s *server) observe(metrics prometheus.Registerer) echo.MiddlewareFunc {
	labels := []string{"method", "route", "status"}
	requests := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "carded_http_requests_total", Help: "HTTP requests answered.",
	}, labels)
	seconds := promauto.With(metrics).NewHistogramVec(prometheus.HistogramOpts{
		Name: "carded_http_request_duration_seconds", Help: "Time to answer HTTP requests.", Buckets: prometheus.ExponentialBuckets(0.0001, 4, 10),
	}, labels[:2])

	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			began := time.Now()
			if err := recovering(next, c); err != nil {
				c.Error(err)
			}
			method := c.Request().Method
			if !countedMethods[method] {
				method = "other" // callers must not be able to invent label values
			}
			requests.WithLabelValues(method, c.Path(), strconv.Itoa(c.Response().Status)).Inc()
			seconds.WithLabelValues(method, c.Path()).Observe(time.Since(began).Seconds())
			return nil
		}
	}
}

var countedMethods = map[string]bool{"GET": true, "HEAD": true, "POST": true, "PUT": true, "DELETE": true, "OPTIONS": true}

func recovering(handle echo.HandlerFunc, c echo.Context) (err error) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
			panic(cause)
		} else if cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return handle(c)
}
