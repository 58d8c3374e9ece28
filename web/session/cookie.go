package session

import (
	"encoding/base64"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

// A cookie keeps one secret in the browser, out of the reach of scripts.
type cookie struct {
	name     string
	secure   bool
	lifetime time.Duration
}

func newCookie(name string, secure bool, lifetime time.Duration) cookie {
	if secure {
		name = "__Host-" + name // which a neighbouring domain cannot set
	}
	return cookie{name, secure, lifetime}
}

// get returns "" for a cookie that is missing or garbled.
func (k cookie) get(c echo.Context) string {
	sent, err := c.Cookie(k.name)
	if err != nil {
		return ""
	}
	secret, err := base64.RawURLEncoding.DecodeString(sent.Value)
	if err != nil {
		return ""
	}
	return string(secret)
}

// set encodes the secret, since an operator may put any character in a token.
func (k cookie) set(c echo.Context, secret string) {
	k.write(c, base64.RawURLEncoding.EncodeToString([]byte(secret)), int(k.lifetime.Seconds()))
}

func (k cookie) clear(c echo.Context) { k.write(c, "", -1) }

func (k cookie) write(c echo.Context, value string, maxAge int) {
	// Strict would withhold the cookie from a browser that the provider sends back.
	c.SetCookie(&http.Cookie{Name: k.name, Value: value, Path: "/", MaxAge: maxAge, Secure: k.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}
