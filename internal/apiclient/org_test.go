package apiclient_test

import (
	"fmt"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestTheOrganisationIsAskedForUntilItIsKnown(t *testing.T) {
	s := &script{answers: []string{"503", `200 {"org":"globex"}`}}
	client := s.client(apiclient.Retry{}).In("")
	for _, want := range []string{"", "globex", "globex"} {
		if org, err := client.Org(t.Context()); org != want || (err == nil) != (want != "") {
			t.Errorf("got %q, %v, want %q", org, err, want)
		}
	}
	if len(s.times) != 2 {
		t.Errorf("got %d requests, want 2", len(s.times))
	}
}

func TestWhomARevocationHoldsFor(t *testing.T) {
	r := registrytest.Start(t)
	operator, admin := r.In(""), r.As(v1.Admin, "globex").In("")
	for i, test := range []struct {
		client           *apiclient.OrgClient
		revoked, blocked string
	}{
		{operator, "", trust.DefaultOrg},
		{r.In("globex"), "globex", "globex"},
		{admin, "globex", "globex"},
	} {
		request := func(name string) v1.RevocationRequest {
			return v1.RevocationRequest{Target: trust.Target{Endpoint: fmt.Sprintf("https://%s%d.example/mcp", name, i)}, Reason: "It leaks."}
		}
		revoked, err := test.client.Revoke(t.Context(), request("revoked"))
		if err != nil || revoked.Org != test.revoked {
			t.Errorf("client %d revoked for %q (%v), want %q", i, revoked.Org, err, test.revoked)
		}
		blocked, err := test.client.Block(t.Context(), request("blocked"))
		if err != nil || blocked.Org != test.blocked {
			t.Errorf("client %d blocked for %q (%v), want %q", i, blocked.Org, err, test.blocked)
		}
		if lifted, err := test.client.Lift(t.Context(), revoked.ID, v1.LiftRequest{Reason: "Repaired."}); err != nil || lifted.LiftedAt.IsZero() {
			t.Errorf("client %d lifted %+v, %v", i, lifted, err)
		}
	}
}
