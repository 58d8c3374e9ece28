package session

import (
	"fmt"
	"html"
	"math"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry/failure"
)

// Prompt asks a person to confirm a step. Its page needs a form that posts to the
// page's own URL, query included, as one without an action does.
type Prompt struct {
	Title, Text, Button string
}

// page guards a handler that browsers visit, and renders its errors.
func (s *Sessions) page(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderCacheControl, "no-store")
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderContentSecurityPolicy, "default-src 'none'; base-uri 'none'; frame-ancestors 'none'")
		// These URLs hold codes. With no-referrer, our forms would lose their Origin too.
		header.Set(echo.HeaderReferrerPolicy, "same-origin")

		err := s.checkOrigin(c)
		if err == nil {
			err = next(c)
		}
		if err == nil || c.Response().Committed {
			return err
		}
		refusal := s.explain(c, err)
		if refusal.Kind == failure.RateLimited {
			header.Set(echo.HeaderRetryAfter, strconv.Itoa(int(math.Ceil(refusal.RetryAfter.Seconds()))))
		}
		status := refusal.Kind.HTTPStatus()
		if status == http.StatusUnauthorized {
			status = http.StatusForbidden // a 401 would have to offer a scheme that the browser can answer
		}
		return s.config.Refuse(c, status, refusal.Message)
	}
}

// explain logs the route and not the URL, whose query may hold a code.
func (s *Sessions) explain(c echo.Context, err error) *failure.Error {
	explained := failure.Explain(err)
	if explained.Kind == failure.Internal {
		s.config.Logger.Error("request failed", "route", c.Path(), "error", err)
	}
	return explained
}

func refuseInPlainText(c echo.Context, status int, message string) error {
	return c.String(status, "Cannot sign in: "+message+"\n")
}

const promptPage = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>%[1]s · carded</title>
<main>
<h1>%[1]s</h1>
<p>%[2]s</p>
<form method="post"><button>%[3]s</button></form>
</main>
`

func confirmPlainly(c echo.Context, p Prompt) error {
	return c.HTML(http.StatusOK, fmt.Sprintf(promptPage, html.EscapeString(p.Title), html.EscapeString(p.Text), html.EscapeString(p.Button)))
}
