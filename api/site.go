package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"
)

// checkSite keeps other sites' pages out. The Host check defeats DNS rebinding,
// which needs a name; the Origin check admits only the sites that are listed.
func checkSite(hosts, origins []string) echo.MiddlewareFunc {
	known := func(list []string, text string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(strings.TrimSuffix(item, "/"), text) })
	}
	ours := func(authority string) bool {
		name := strings.TrimSuffix((&url.URL{Host: authority}).Hostname(), ".")
		if known(hosts, name) || strings.EqualFold(name, "localhost") {
			return true
		}
		_, err := netip.ParseAddr(name)
		return err == nil
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r, header := c.Request(), c.Response().Header()
			header["X-Content-Type-Options"], header["Cache-Control"] = noSniff, noStore
			if c.Path() == basePathRoute {
				return next(c)
			}
			if !ours(r.Host) && c.Path() != healthPath && c.Path() != readyPath {
				return huma.NewError(http.StatusForbidden, "this registry does not answer to that Host; its operator can add it with --allowed-hosts")
			}
			origin := r.Header.Get("Origin")
			if _, authority, _ := strings.Cut(origin, "://"); origin == "" || strings.EqualFold(authority, r.Host) {
				return next(c)
			}
			if !known(origins, origin) {
				return huma.NewError(http.StatusForbidden, "pages of that Origin may not call this registry; its operator can add it with --cors-origins")
			}
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Expose-Headers", "ETag, Retry-After")
			header.Set("Vary", "Origin")
			if r.Method != http.MethodOptions {
				return next(c)
			}
			header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE")
			header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, If-None-Match, Last-Event-ID")
			return c.NoContent(http.StatusNoContent)
		}
	}
}

// Header values that every response shares. Handlers replace them, never edit them.
var (
	noSniff  = []string{"nosniff"}
	noStore  = []string{"no-store"}
	jsonType = []string{echo.MIMEApplicationJSON}
)
