//go:build linux || darwin

package faults

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

func TestACutOffReplicaRefusesListsAndWritesAndThenCatchesUp(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	network := newLink(t, f.database)
	writer, lost := f.start("--role", "serve"), f.via(network).start("--role", "serve")
	kept, revoked := writer.allowed(lost), writer.allowed(lost)
	if status := lost.status("/v1/revocations.jws"); status != http.StatusOK {
		t.Fatalf("a list got %d", status)
	}

	network.cut()
	noError(t, writer.revoke(revoked))
	var asking sync.WaitGroup
	for what, ask := range map[string]func() int{
		"a list signed before": func() int { return lost.status("/v1/revocations.jws") },
		"a write":              func() int { return statusOf(lost.revoke(newEndpoint())) },
	} {
		asking.Go(func() {
			if status := ask(); status != http.StatusServiceUnavailable {
				t.Errorf("%s got %d, want 503", what, status)
			}
		})
	}
	asking.Wait()
	if !lost.allows(kept) {
		t.Error("decisions stopped at once")
	}

	network.mend(f.database) // the old connections stay dead
	lost.awaitRevoked(revoked)
	eventually(t, "writes succeed", func() bool { return lost.revoke(kept) == nil })
}

// This replica runs inside the test, which can then move its clock.
func TestAReplicaCutOffForLongStopsAnswering(t *testing.T) {
	t.Parallel()
	first := registrytest.Start(t)
	first.Stop()
	f := newFleet(t, first.DatabaseURL)
	f.token = first.Token
	network := newLink(t, f.database)
	first.DatabaseURL = network.url
	inside := first.Replica()
	defer network.reset()
	lost := &replica{t: t, client: inside.Client.Client}
	endpoint := f.start("--signing-key", first.KeyFile).allowed(lost)

	network.cut()
	inside.Clock.Add(5*time.Minute + time.Second)
	for _, path := range []string{"/readyz", inside.DecisionPath(endpoint), orgPath + "/allowlist?format=claude-code", orgPath + "/events", "/v1/servers"} {
		if status := lost.status(path); status != http.StatusServiceUnavailable {
			t.Errorf("%s got %d, want 503", path, status)
		}
	}
	if status := lost.status("/healthz"); status != http.StatusOK {
		t.Errorf("/healthz got %d, want 200", status)
	}

	network.mend(f.database)
	network.reset()
	eventually(t, "the replica is ready", func() bool { return lost.status("/readyz") == http.StatusOK && lost.allows(endpoint) })
}

// Revocations take their sequence numbers under one lock.
func TestAReplicaThatVanishesInMidWriteBlocksNoRevocation(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	network, db := newLink(t, f.database), connect(t, f.database)
	survivor, lost := f.start("--role", "serve"), f.via(network).start("--role", "serve")
	endpoint := survivor.allowed()

	network.cutAt("INSERT INTO revocations")
	outcome := lost.beginRevoking(newEndpoint())
	eventually(t, "the lock is held", func() bool {
		return db.count(sessions+" AND state = 'idle in transaction' AND query LIKE 'UPDATE instance%'") == 1
	})
	lost.Kill()
	if <-outcome == nil {
		t.Error("a write that never committed was acknowledged")
	}
	noError(t, survivor.revoke(endpoint))
	survivor.awaitRevoked(endpoint)
}
