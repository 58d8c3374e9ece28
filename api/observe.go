package api

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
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

	var known sync.Map // from outcome to *series, which is quicker than a lookup by labels

	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			began := time.Now()
			if err := recovering(next, c); err != nil {
				c.Error(err)
			}
			key := outcome{c.Request().Method, c.Path(), c.Response().Status}
			if !slices.Contains(countedMethods, key.method) {
				key.method = "other" // callers must not be able to invent label values
			}
			kept, _ := known.Load(key)
			counted, found := kept.(*series)
			if !found {
				counted = &series{requests.WithLabelValues(key.method, key.route, strconv.Itoa(key.status)), seconds.WithLabelValues(key.method, key.route)}
				known.Store(key, counted)
			}
			counted.requests.Inc()
			counted.seconds.Observe(time.Since(began).Seconds())
			return nil
		}
	}
}

type outcome struct {
	method, route string
	status        int
}

type series struct {
	requests prometheus.Counter
	seconds  prometheus.Observer
}

var countedMethods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}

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
