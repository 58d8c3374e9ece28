package registry_test

import (
	"context"
	"sync"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

const badRelease = "pkg:npm/%40acme/mcp@1.0.16"

// forCause runs RevokeFor or LiftFor in a transaction of its own, and reports whether it did anything.
func forCause(t *testing.T, r *registrytest.Registry, act func(context.Context, *store.Tx, string, store.Cause, string) (bool, error), key string) (did bool) {
	t.Helper()
	err := r.Store.Write(t.Context(), func(tx *store.Tx) (err error) {
		did, err = act(t.Context(), tx, "package watch", store.Cause{Key: key, Package: "pkg:npm/@acme/mcp@1.0.16"}, "because of "+key)
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return did
}

func wantInForce(t *testing.T, r *registrytest.Registry, want int) []*trust.Revocation {
	t.Helper()
	r.Sync()
	all := registrytest.Get[v1.RevocationList](r.Client, r.OrgPath("/revocations")).Revocations
	if denied := r.DecideOn("package", badRelease).Has(trust.ReasonRevoked); len(all) != want || denied != (want > 0) {
		t.Fatalf("%d revocations are in force, want %d; denied: %t", len(all), want, denied)
	}
	return all
}

func TestACauseRevokesOnceAndLiftsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	alerts := listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	var making sync.WaitGroup
	for _, replica := range []*registrytest.Registry{r, r.Replica(), r, r} {
		making.Go(func() { forCause(t, replica, replica.Core.Revocations.RevokeFor, "first") })
	}
	making.Wait()
	wantInForce(t, r, 1)
	alerts.want(v1.EventRevoked)
	trail := registrytest.Get[v1.AuditList](r.Client, r.OrgPath("/audit?action=revocation")).Entries
	if len(trail) != 1 || trail[0].Actor != "package watch" {
		t.Errorf("the trail has %+v", trail)
	}

	forCause(t, r, r.Core.Revocations.RevokeFor, "second")
	r.RevokeForAll(trust.Target{Package: badRelease})
	wantInForce(t, r, 3)
	if !forCause(t, r, r.Core.Revocations.LiftFor, "first") || forCause(t, r, r.Core.Revocations.LiftFor, "first") {
		t.Error("only the first lifting should do anything")
	}
	wantInForce(t, r, 2)
	forCause(t, r, r.Core.Revocations.RevokeFor, "first")
	wantInForce(t, r, 3)
}

func TestWhatAPersonLiftedIsNotRevokedAgainForThatCause(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	forCause(t, r, r.Core.Revocations.RevokeFor, "first")
	r.Lift(*wantInForce(t, r, 1)[0])

	forCause(t, r, r.Core.Revocations.LiftFor, "first")
	forCause(t, r, r.Core.Revocations.RevokeFor, "first")
	wantInForce(t, r, 0)
	forCause(t, r, r.Core.Revocations.RevokeFor, "second")
	wantInForce(t, r, 1)
}
