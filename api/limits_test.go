package api_test

import (
	"errors"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/api"
	v1 "github.com/carded-mcp/carded/api/v1"
	hostlib "github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// allowance is so small that none of it comes back during a test.
const allowance = 2

func startLimited(t *testing.T, limits api.Limits, proxies ...netip.Prefix) *registrytest.Registry {
	return registrytest.Start(t, func(c *registrytest.Config) {
		c.Registry.Open.Catalogue = true
		c.API.Limits, c.API.TrustedProxies = limits, proxies
		c.API.Pages = func(router *echo.Echo, _ *huma.OpenAPI) {
			router.GET("/page", func(c echo.Context) error { return c.NoContent(http.StatusOK) })
		}
	})
}

// limitedCall is a request, and the address that it claims to be forwarded for.
type limitedCall struct{ method, path, body, token, forwarded string }

// want makes the call once for each status.
func (call limitedCall) want(t *testing.T, r *registrytest.Registry, statuses ...int) {
	t.Helper()
	for i, status := range statuses {
		req, err := http.NewRequestWithContext(t.Context(), call.method, r.URL+call.path, strings.NewReader(call.body))
		if err != nil {
			t.Fatal(err)
		}
		if call.token != "" {
			req.Header.Set("Authorization", "Bearer "+call.token)
		}
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("X-Forwarded-For", call.forwarded)
		resp, err := r.HTTP.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if resp.StatusCode != status {
			t.Fatalf("%s %s, call %d: got %d, want %d", call.method, call.path, i+1, resp.StatusCode, status)
		}
		if wait, _ := strconv.Atoi(resp.Header.Get("Retry-After")); status == http.StatusTooManyRequests && (wait < 1 || wait > 60/allowance) {
			t.Errorf("%s: Retry-After is %q", call.path, resp.Header.Get("Retry-After"))
		}
	}
}

func TestFailedAuthenticationIsLimitedAndSparesGoodTokens(t *testing.T) {
	t.Parallel()
	r := startLimited(t, api.Limits{Failures: allowance})
	decision := r.DecisionPath("https://mcp.acme.example/mcp")
	limitedCall{path: decision, token: "wrong"}.want(t, r, 401, 401, 429)
	limitedCall{path: "/v1/whoami"}.want(t, r, 429)
	limitedCall{path: decision, token: "wrong", forwarded: "192.0.2.1"}.want(t, r, 429)
	limitedCall{path: decision, token: r.Token}.want(t, r, 200)
	if _, err := hostlib.NewClient(hostlib.Config{URL: r.URL, Token: "wrong"}).Org(t.Context()); !errors.Is(err, hostlib.ErrTokenRefused) {
		t.Errorf("a host takes the limit for something other than a refused token: %v", err)
	}
}

func TestAnonymousRequestsAreLimitedByTheAddressThatAProxyGives(t *testing.T) {
	t.Parallel()
	r := startLimited(t, api.Limits{Anonymous: allowance}, netip.MustParsePrefix("127.0.0.0/8"))
	for _, path := range []string{"/v1/servers", "/page"} {
		limitedCall{path: path, forwarded: "192.0.2.1"}.want(t, r, 200, 200, 429)
		limitedCall{path: path, forwarded: "198.51.100.7, 192.0.2.1"}.want(t, r, 429)
		limitedCall{path: path, forwarded: "192.0.2.2"}.want(t, r, 200)
	}
	limitedCall{path: "/v1/servers", forwarded: "192.0.2.1", token: r.Token}.want(t, r, 200)
	for _, path := range []string{"/healthz", "/readyz", "/.well-known/jwks.json", "/v1/revocations.jws"} {
		limitedCall{path: path, forwarded: "192.0.2.1"}.want(t, r, 200)
	}
}

func TestASpentTokenStillDecidesAndTakesTrustAway(t *testing.T) {
	t.Parallel()
	r := startLimited(t, api.Limits{Token: allowance})
	admin := r.As(v1.Admin, trust.DefaultOrg)
	// Making the admin spent the operator's allowance, and none of the admin's.
	limitedCall{path: admin.OrgPath("/audit"), token: r.Token}.want(t, r, 429)
	base := registrytest.Post[v1.BasePath](admin, admin.OrgPath("/base-path"), nil)
	limitedCall{path: admin.OrgPath("/audit"), token: admin.Token}.want(t, r, 200, 429)
	limitedCall{method: http.MethodPost, path: admin.OrgPath("/base-path"), token: admin.Token}.want(t, r, 429)

	const endpoint = "https://mcp.acme.example/mcp"
	admin.Revoke(trust.Target{Endpoint: endpoint})
	admin.Expect(endpoint, trust.Deny, trust.ReasonRevoked)
	_, key, _ := strings.Cut(base.URL, "/r/")
	for _, path := range []string{admin.OrgPath("/allowlist"), admin.OrgPath("/revocations.jws"), "/v1/whoami", "/r/" + key + "/v0.1/servers"} {
		limitedCall{path: path, token: admin.Token}.want(t, r, 200, 200, 200)
	}
}

// A renamed operation would silently change its limit.
func TestLimitsNameOperationsThatExist(t *testing.T) {
	t.Parallel()
	described := registrytest.Start(t).Text("/openapi.json")
	for _, id := range api.OperationsThatLimitsName() {
		if !strings.Contains(described, `"operationId":"`+id+`"`) {
			t.Errorf("there is no operation %s", id)
		}
	}
}
