package session_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/carded-mcp/carded/api"
	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/signin"
	"github.com/carded-mcp/carded/test/testkit/oidctest"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/web/session"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A site is a replica with sign-in, and a stand-in for the console.
type site struct {
	*registrytest.Registry
	t        *testing.T
	provider *oidctest.Provider
	server   *httptest.Server
	settings settings
}

type settings struct {
	https, withoutOIDC bool
	pages              session.Config
	// public is the registry's URL; by default the first replica's.
	public string
}

func start(t *testing.T, settings settings) *site {
	t.Helper()
	s := &site{t: t, provider: oidctest.Start(t), settings: settings}
	s.serve(func(options ...registrytest.Option) *registrytest.Registry { return registrytest.Start(t, options...) })
	return s
}

// replica starts another replica with the same public URL.
func (s *site) replica() *site {
	other := *s
	other.serve(s.Replica)
	return &other
}

func (s *site) serve(startReplica func(...registrytest.Option) *registrytest.Registry) {
	s.server = httptest.NewUnstartedServer(nil)
	if s.settings.public == "" {
		s.settings.public = map[bool]string{false: "http://", true: "https://"}[s.settings.https] + s.server.Listener.Addr().String()
	}
	var config api.Config
	s.Registry = startReplica(func(c *registrytest.Config) {
		config, c.Registry.Issuer = c.API, s.settings.public
		if !s.settings.withoutOIDC {
			c.Registry.OIDC = &signin.OIDC{
				Issuer: s.provider.Issuer(), ClientID: s.provider.ClientID, ClientSecret: s.provider.ClientSecret, GroupsClaim: "groups",
				Mappings: signin.Mappings{Groups: []signin.Mapping{
					{Value: "admins", Role: v1.Admin, Org: trust.DefaultOrg},
					{Value: "research", Role: v1.Host, Org: "research"},
				}},
			}
		}
	})
	config.Registry, config.Metrics, s.settings.pages.Registry = s.Core, prometheus.NewRegistry(), s.Core
	router := api.New(config)
	mountConsole(router, session.Mount(router, s.settings.pages))
	s.server.Config.Handler = router
	if s.settings.https {
		s.server.StartTLS()
	} else {
		s.server.Start()
	}
	s.t.Cleanup(s.server.Close)
}

func mountConsole(router *echo.Echo, sessions *session.Sessions) {
	router.Any("/me", func(c echo.Context) error {
		actors, err := sessions.Actors(c)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, actors[0])
	})
	router.POST("/paste", func(c echo.Context) error {
		return sessions.SignInWithToken(c, c.Request().Header.Get("Pasted"))
	})
	router.POST("/leave", sessions.SignOut)
}

func (s *site) at(path string) string { return s.server.URL + path }

func (s *site) browser() *oidctest.Browser {
	b := oidctest.NewBrowser(s.t)
	b.Client.Transport = s.server.Client().Transport
	return b
}

// authorize goes as far as the provider, and returns where that sends the browser.
func (s *site) authorize(b *oidctest.Browser, query string, claims oidctest.Claims) string {
	s.t.Helper()
	s.provider.Next(claims)
	return b.Follow(b.Get(s.at(session.LoginPath + query))).Location
}

// signIn returns the answer to the callback.
func (s *site) signIn(b *oidctest.Browser, query string, claims oidctest.Claims) oidctest.Page {
	s.t.Helper()
	return b.Get(s.authorize(b, query, claims))
}

func (s *site) wantActor(b *oidctest.Browser, name string, role v1.Role, org string) (actor access.Actor) {
	s.t.Helper()
	page := b.Get(s.at("/me"))
	if json.Unmarshal([]byte(page.Body), &actor) != nil || actor.Name != name || actor.Role != role || actor.Org != org {
		s.t.Fatalf("the browser is %s, want %s as %s in %q", page.Body, name, role, org)
	}
	return actor
}

func (s *site) wantSignedOut(b *oidctest.Browser) {
	s.t.Helper()
	wantPage(s.t, b.Get(s.at("/me")), http.StatusUnauthorized, "")
}

func (s *site) count(query string) (n int) {
	s.t.Helper()
	noError(s.t, s.SQL().QueryRow(s.t.Context(), "SELECT count(*) FROM "+query).Scan(&n))
	return n
}

func (s *site) wantSessions(want int) {
	s.t.Helper()
	if got := s.count("tokens WHERE starts_with(id, 'ses_')"); got != want {
		s.t.Errorf("%d sessions were made, want %d", got, want)
	}
}

func wantPage(t *testing.T, page oidctest.Page, status int, phrase string) {
	t.Helper()
	if page.Status != status || !strings.Contains(page.Body, phrase) {
		t.Errorf("got %d %s, want %d with %q", page.Status, page.Body, status, phrase)
	}
}

func parameter(t *testing.T, address, name string) string {
	t.Helper()
	u, err := url.Parse(address)
	noError(t, err)
	return u.Query().Get(name)
}

func withParameter(t *testing.T, address, name, value string) string {
	t.Helper()
	u, err := url.Parse(address)
	noError(t, err)
	query := u.Query()
	query.Set(name, value)
	u.RawQuery = query.Encode()
	return u.String()
}

// holding returns a browser with the cookies that a page set, as if it had copied them.
func (s *site) holding(page oidctest.Page) *oidctest.Browser {
	b := s.browser()
	b.Client.Jar.SetCookies(s.Core.SignIns.PageURL("/"), page.Cookies)
	return b
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
