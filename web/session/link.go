package session

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// confirmLink does not touch the code. Chat programs and mail scanners fetch every
// link that they see, but submit no forms.
func (s *Sessions) confirmLink(c echo.Context) error {
	return s.config.Confirm(c, Prompt{Title: "Sign in as the operator", Text: "This link works once.", Button: "Sign in"})
}

func (s *Sessions) redeemLink(c echo.Context) error {
	session, err := s.registry.SignIns.RedeemLink(c.Request().Context(), s.browser(c), c.QueryParam("code"))
	if err != nil {
		return err
	}
	s.session.set(c, session.Secret)
	return c.Redirect(http.StatusSeeOther, "/")
}
