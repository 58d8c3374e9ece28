// Package session signs people in over HTTP: a browser, which keeps its session in
// a cookie, and the command line, which borrows a browser to get a token.
//
// Package signin decides who gets which session. Only [Sessions] reads the
// cookie, so the API never accepts it.
package session

import (
	"cmp"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/registry/signin"
)

// LoginPath starts a browser's sign-in with the identity provider. Its optional
// parameters are org, an organisation, and next, a local path to end at.
const LoginPath = "/auth/login"

// Config holds the parts and settings of sign-in. Only Registry is required.
type Config struct {
	Registry *registry.Registry
	Logger   *slog.Logger
	// ClientOf returns what a request's sender is rate-limited by; by default its address.
	ClientOf func(echo.Context) string
	// Refuse renders the page for a sign-in that failed; by default plain text. The
	// message can quote a stranger, so it must be escaped.
	Refuse func(c echo.Context, status int, message string) error
	// Confirm renders a [Prompt]; by default a page without styles.
	//
	// Both may replace the Content-Security-Policy, which by default allows nothing
	// to load. Its form-action, if any, must admit the provider and loopback.
	Confirm func(echo.Context, Prompt) error
}

// Sessions ties browsers to actors. It is safe for concurrent use.
type Sessions struct {
	config   Config
	registry *registry.Registry
	// session holds a session's secret, and attempt a sign-in under way.
	session, attempt cookie
	crossOrigin      http.CrossOriginProtection
}

// Mount adds the routes below /auth to a router.
func Mount(router *echo.Echo, config Config) *Sessions {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.ClientOf == nil {
		config.ClientOf = echo.Context.RealIP
	}
	if config.Refuse == nil {
		config.Refuse = refuseInPlainText
	}
	if config.Confirm == nil {
		config.Confirm = confirmPlainly
	}
	secure := config.Registry.SignIns.PageURL("/").Scheme == "https"
	s := &Sessions{
		config: config, registry: config.Registry,
		session: newCookie("carded_session", secure, signin.SessionLifetime),
		attempt: newCookie("carded_sign_in", secure, signin.AttemptLifetime),
	}

	router.GET(LoginPath, s.login, s.page, s.atPublicHost)
	router.GET(signin.CallbackPath, s.callback, s.page)

	router.Match([]string{http.MethodGet, http.MethodHead}, signin.LinkPath, s.confirmLink, s.page)
	router.POST(signin.LinkPath, s.redeemLink, s.page)

	router.GET(v1.SignInMethodsPath, s.methods)
	router.GET(v1.SignInTerminalPath, s.confirmTerminal, s.page, s.atPublicHost)
	router.POST(v1.SignInTerminalPath, s.loginTerminal, s.page)
	router.POST(v1.SignInTokenPath, s.redeemCode)
	return s
}

// HasOIDC reports whether [LoginPath] leads to an identity provider.
func (s *Sessions) HasOIDC() bool { return s.registry.SignIns.HasOIDC() }
