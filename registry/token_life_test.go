package registry_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/account"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// mint makes a token, and returns a client that uses it.
func mint(c registrytest.Client, request v1.TokenRequest) (registrytest.Client, v1.NewToken) {
	made := registrytest.Post[v1.NewToken](c, "/v1/tokens", request)
	c.Token = made.Secret
	return c, made
}

func isAdmitted(c registrytest.Client) bool {
	return c.Status(http.MethodGet, "/v1/whoami", nil) != http.StatusUnauthorized
}

func TestTokenIsUsedAndExpires(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	admin := r.As(v1.Admin, "acme")
	client, made := mint(admin, v1.TokenRequest{Name: "ci", Role: v1.Host, ExpiresAt: r.Clock.Now().Add(time.Hour)})
	listed := func(query string) (token v1.Token) {
		tokens := registrytest.Get[v1.TokenList](admin, "/v1/tokens"+query).Tokens
		if i := slices.IndexFunc(tokens, func(t v1.Token) bool { return t.ID == made.ID }); i >= 0 {
			token = tokens[i]
		}
		return token
	}
	if token := listed(""); token.Name != "ci" || !token.LastUsedAt.IsZero() {
		t.Errorf("before its first use: %+v", token)
	}
	for range 2 {
		r.Advance(10 * time.Minute)
		before := r.Clock.Now().Truncate(time.Millisecond)
		want := access.Actor{Name: "ci", TokenID: made.ID, Role: v1.Host, Org: "acme"}
		if got := registrytest.Get[access.Actor](client, "/v1/whoami"); got != want {
			t.Errorf("the token stands for %+v", got)
		}
		if used := listed("").LastUsedAt; used.Before(before) {
			t.Errorf("last used at %v, want after %v", used, before)
		}
	}
	r.Advance(time.Hour)
	if isAdmitted(client) || listed("").ID != "" || listed("?ended=true").ID == "" {
		t.Error("the token did not expire")
	}
	if tables := r.TablesHolding(made.Secret); len(tables) > 0 || strings.Contains(admin.Text("/v1/tokens?ended=true")+r.Log.String(), made.Secret) {
		t.Errorf("the secret is shown again, or is in the tables %v", tables)
	}
	r.Advance(account.DefaultTokenLifetime)
	if isAdmitted(admin) {
		t.Error("a token without an expiry of its own lasts for ever")
	}
}

func TestTokenIsRevokedOnEveryReplica(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	replica := r.Replica()
	client, made := mint(r.Client, v1.TokenRequest{Name: "ci", Role: v1.Host})
	r.Sync()
	elsewhere := replica.Client
	elsewhere.Token = made.Secret
	if !isAdmitted(elsewhere) {
		t.Fatal("the token is not known on the second replica")
	}
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			wantStatus(t, "revoking", r.Status(http.MethodDelete, "/v1/tokens/"+made.ID+"?note=leaked", nil), http.StatusOK)
		})
	}
	calls.Wait()
	if isAdmitted(client) {
		t.Error("the token outlived the answer to its revocation")
	}
	registrytest.Eventually(t, "the second replica refuses the token", func() bool { return !isAdmitted(elsewhere) })
	if entries := auditOf(r.Client, "?action=token.revoked"); len(entries) != 1 || entries[0].Note != "leaked" {
		t.Errorf("recorded: %+v", entries)
	}

	// One replica may end what another has only just made, and any token itself.
	_, made = mint(r.Client, v1.TokenRequest{Name: "ci", Role: v1.Host})
	wantStatus(t, "revoking elsewhere", replica.Status(http.MethodDelete, "/v1/tokens/"+made.ID, nil), http.StatusOK)
	client, made = mint(r.Client, v1.TokenRequest{Name: "ci", Role: v1.Host})
	client.Status(http.MethodDelete, "/v1/tokens/"+made.ID, nil)
	if isAdmitted(client) {
		t.Error("a token cannot end itself")
	}
}

func TestTokenGivesNoMoreThanItsMakerHas(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	admin, host := r.As(v1.Admin, "acme"), r.As(v1.Host, "acme")
	for _, tt := range []struct {
		by      registrytest.Client
		request v1.TokenRequest
		want    int
	}{
		{admin, v1.TokenRequest{Name: "x", Role: v1.Operator}, http.StatusForbidden},
		{admin, v1.TokenRequest{Name: "x", Role: v1.Operator, Org: "acme"}, http.StatusForbidden},
		{admin, v1.TokenRequest{Name: "x", Role: v1.Host, Org: r.Org}, http.StatusForbidden},
		{admin, v1.TokenRequest{Name: "x", Role: v1.Publisher}, http.StatusUnprocessableEntity},
		{host, v1.TokenRequest{Name: "x", Role: v1.Host}, http.StatusForbidden},
		{r.Client, v1.TokenRequest{Name: "x", Role: v1.Operator, Org: "acme"}, http.StatusBadRequest},
		{r.Client, v1.TokenRequest{Name: "x", Role: v1.Host, Org: "nowhere"}, http.StatusNotFound},
		{admin, v1.TokenRequest{Name: " ", Role: v1.Host}, http.StatusBadRequest},
		{admin, v1.TokenRequest{Name: "x\x00", Role: v1.Host}, http.StatusBadRequest},
		{admin, v1.TokenRequest{Name: "x", Role: v1.Host, ExpiresAt: time.Now()}, http.StatusBadRequest},
		{admin, v1.TokenRequest{Name: "x", Role: v1.Host, ExpiresAt: time.Date(9999, 12, 31, 23, 0, 0, 0, time.FixedZone("", -7200))}, http.StatusBadRequest},
	} {
		if got := tt.by.Status(http.MethodPost, "/v1/tokens", tt.request); got != tt.want {
			t.Errorf("%+v: status %d, want %d", tt.request, got, tt.want)
		}
	}
	operator := registrytest.Get[access.Actor](r.Client, "/v1/whoami")
	wantStatus(t, "an admin ending the operator's token", admin.Status(http.MethodDelete, "/v1/tokens/"+operator.TokenID, nil), http.StatusNotFound)
	if tokens := registrytest.Get[v1.TokenList](admin, "/v1/tokens").Tokens; len(tokens) != 2 {
		t.Errorf("the admin sees %+v", tokens)
	}
}
