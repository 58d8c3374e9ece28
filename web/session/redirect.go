package session

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
)

// maxPathBytes keeps a path within what a cookie can carry.
const maxPathBytes = 1024

// LocalPath returns next if it is a path on this site, and otherwise "/".
func LocalPath(next string) string {
	// Browsers read a backslash as a slash and skip tabs and line breaks, so any of
	// them could make the "//" that starts another site's name.
	unsafe := func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsFunc(next, unsafe) || len(next) > maxPathBytes {
		return "/"
	}
	return next
}

// movedParameter stops a loop behind a proxy that rewrites the Host header.
const movedParameter = "moved"

// atPublicHost moves a browser that knows the registry by another name to its
// public URL. The provider sends it back there, and a cookie belongs to one name.
func (s *Sessions) atPublicHost(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		public, query := s.registry.SignIns.PageURL(c.Path()), c.Request().URL.Query()
		if strings.EqualFold(c.Request().Host, public.Host) || query.Has(movedParameter) {
			return next(c)
		}
		query.Set(movedParameter, "1")
		public.RawQuery = query.Encode()
		return c.Redirect(http.StatusSeeOther, public.String())
	}
}
