package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"
)

// OnlyHealthAndMetrics is for the router's Pre on a replica that only crawls. Its
// refusal is not a 404, which a client could take to mean that a server is gone.
func OnlyHealthAndMetrics(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		switch c.Request().URL.Path {
		case healthPath, readyPath, "/metrics":
			return next(c)
		}
		return huma.NewError(http.StatusMisdirectedRequest, "this replica only crawls; ask one that serves")
	}
}
