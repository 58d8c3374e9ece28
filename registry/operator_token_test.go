package registry_test

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/registry/signin"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

func TestAGuessableTokenThatTheReleaseStoredIsRefused(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for _, weak := range []string{"1234", "passwordpassword"} {
		if _, err := r.Core.Accounts.Bootstrap(t.Context(), weak); err == nil {
			t.Errorf("%s was taken as the operator's token", weak)
		}
		runSQL(t, r, "UPDATE tokens SET hash = sha256($1) WHERE id = 'tok_bootstrap'", []byte(weak))
		if _, err := r.Core.Accounts.Bootstrap(t.Context(), ""); err != nil {
			t.Fatal(err)
		}
		operator := r.Client
		operator.Token = weak
		if status := operator.Status(http.MethodGet, "/v1/tokens", nil); status != http.StatusUnauthorized {
			t.Errorf("%s gets %d", weak, status)
		}
		_, err := r.Core.SignIns.RedeemToken(t.Context(), signin.Browser{}, weak)
		if err == nil || !strings.Contains(err.Error(), "CARDED_OPERATOR_TOKEN") || !strings.Contains(r.Log.String(), "CARDED_OPERATOR_TOKEN") {
			t.Errorf("%s in the console: %v; want the upgrade step, also in the log", weak, err)
		}
	}
	r.Token = rand.Text()
	if _, err := r.Core.Accounts.Bootstrap(t.Context(), r.Token); err != nil {
		t.Fatal(err)
	}
	r.Queue()
}
