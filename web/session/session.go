package session

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/signin"
)

var (
	errSignedOut   = &failure.Error{Kind: failure.Unauthenticated, Message: "you are not signed in"}
	errCrossOrigin = &failure.Error{Kind: failure.Forbidden, Message: "this request came from a page of another site"}
)

// checkOrigin defeats cross-site request forgery, for every method but GET, HEAD
// and OPTIONS. The sites that may call the API get no exception.
func (s *Sessions) checkOrigin(c echo.Context) error {
	if s.crossOrigin.Check(c.Request()) != nil {
		return errCrossOrigin
	}
	return nil
}

// Actors returns who is signed in, once for each of their organisations. If nobody is, the error's kind is
// [failure.Unauthenticated].
//
// Like every method that uses the cookie, it refuses a request from another
// origin unless that is a GET, HEAD or OPTIONS, which must change nothing.
func (s *Sessions) Actors(c echo.Context) ([]access.Actor, error) {
	if err := s.checkOrigin(c); err != nil {
		return nil, err
	}
	secret := s.session.get(c)
	if secret == "" {
		return nil, errSignedOut
	}
	return s.registry.SignIns.ResumeSession(c.Request().Context(), secret)
}

func (s *Sessions) browser(c echo.Context) signin.Browser {
	return signin.Browser{Client: s.config.ClientOf(c), Session: s.session.get(c)}
}

// SignInWithToken signs the browser in with a token that someone pasted. The
// cookie holds a session of its own, and never the token.
func (s *Sessions) SignInWithToken(c echo.Context, token string) error {
	if err := s.checkOrigin(c); err != nil {
		return err
	}
	token = strings.TrimSpace(token)
	if token == "" {
		return &failure.Error{Kind: failure.Unauthenticated, Message: "the token is empty"}
	}
	session, err := s.registry.SignIns.RedeemToken(c.Request().Context(), s.browser(c), token)
	if err == nil {
		s.session.set(c, session.Secret)
	}
	return err
}

// SignOut revokes the browser's session and removes its cookie. A pasted token
// stays in force. After an error the cookie is kept, for another try.
func (s *Sessions) SignOut(c echo.Context) error {
	if err := s.checkOrigin(c); err != nil {
		return err
	}
	if err := s.registry.SignIns.EndSession(c.Request().Context(), s.session.get(c)); err != nil {
		return err
	}
	s.session.clear(c)
	return nil
}

// FormToken returns what a form must carry to show that a page of this session
// held it. It backs up the check of the origin, for browsers that send none.
func (s *Sessions) FormToken(c echo.Context) string {
	token := sha256.Sum256([]byte("form " + s.session.get(c)))
	return hex.EncodeToString(token[:])
}
