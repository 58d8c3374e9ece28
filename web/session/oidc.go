package session

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry/signin"
)

func (s *Sessions) login(c echo.Context) error {
	return s.begin(c, signin.Request{Org: c.QueryParam("org"), Return: LocalPath(c.QueryParam("next"))})
}

// begin sends the browser to the provider, and replaces any earlier attempt.
func (s *Sessions) begin(c echo.Context, request signin.Request) error {
	attempt, page, err := s.registry.SignIns.Begin(c.Request().Context(), s.config.ClientOf(c), request)
	if err != nil {
		return err
	}
	s.attempt.set(c, string(attempt))
	return c.Redirect(http.StatusSeeOther, page)
}

func (s *Sessions) callback(c echo.Context) error {
	attempt := signin.Attempt(s.attempt.get(c))
	answer := signin.Answer{
		State: c.QueryParam("state"), Code: c.QueryParam("code"),
		Error: c.QueryParam("error"), Description: c.QueryParam("error_description"),
	}
	request, err := attempt.Request(answer.State)
	if err != nil {
		return err // and the attempt stays: any page can send a browser here
	}
	s.attempt.clear(c)
	result, err := s.registry.SignIns.Finish(c.Request().Context(), s.browser(c), attempt, answer)
	if request.Challenge != "" {
		return s.answerTerminal(c, request, result.Code, err)
	}
	if err != nil {
		return err
	}
	s.session.set(c, result.Session.Secret)
	return c.Redirect(http.StatusSeeOther, LocalPath(request.Return))
}
