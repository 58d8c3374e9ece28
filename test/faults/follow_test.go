//go:build linux || darwin

package faults

import (
	"net/http"
	"sync"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/trust"
)

// holdOrganization makes every write that names the default organisation wait,
// in mid-transaction, until release is called.
func holdOrganization(t *testing.T, database string) (release func()) {
	holder := connect(t, database)
	holder.exec("BEGIN; SELECT FROM organizations FOR UPDATE")
	return func() { holder.exec("ROLLBACK") }
}

// beginRevoking revokes for the default organisation, and sends the outcome.
func (r *replica) beginRevoking(endpoint string) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := post[trust.Revocation](r, orgPath+"/revocations", revocationOf(endpoint))
		outcome <- err
	}()
	return outcome
}

func TestARevocationArrivesWithoutItsNotification(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	network, db := newLink(t, f.database), connect(t, f.database)
	writer, follower := f.start(), f.via(network).start()
	endpoint := writer.allowed(follower)
	const listeners = sessions + " AND query = 'LISTEN carded_changes'"
	eventually(t, "both replicas listen", func() bool { return db.count(listeners) == 2 })

	release := holdOrganization(t, f.database)
	outcome := writer.beginRevoking(endpoint)
	db.awaitBlocked(1)
	network.cutAt("carded_changes") // so the follower can never listen again
	db.exec("SELECT pg_terminate_backend(pid) FROM " + listeners)
	release()
	noError(t, <-outcome)
	follower.awaitRevoked(endpoint)
}

func TestARevocationThatCommitsLateArrives(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	writer, follower := f.start(), f.start()
	endpoint := writer.allowed(follower)

	release := holdOrganization(t, f.database)
	outcome := writer.beginRevoking(endpoint)
	connect(t, f.database).awaitBlocked(1)
	later, err := post[v1.NewToken](writer, "/v1/tokens", v1.TokenRequest{Name: "later", Role: v1.Operator})
	noError(t, err)
	follower.client.Token = later.Secret
	eventually(t, "the follower has read past the revocation", func() bool { return follower.allows(endpoint) })
	release()
	noError(t, <-outcome)
	follower.awaitRevoked(endpoint)
}

func TestARevocationArrivesWhileWritesHoldEveryConnection(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	small := f
	small.database += "&pool_max_conns=4"
	writer, follower, p := f.start(), small.start(), newPublisher(t)
	endpoint := writer.allowed(follower)

	var writes sync.WaitGroup
	defer writes.Wait()
	defer holdOrganization(t, f.database)()
	for range 8 {
		writes.Go(func() {
			_, err := post[v1.Origin](follower, "/v1/origins", v1.OriginRequest{URL: p.URL, Org: trust.DefaultOrg})
			if status := statusOf(err); status != http.StatusOK && status != http.StatusServiceUnavailable {
				t.Errorf("a write that waited got %d: %v", status, err)
			}
		})
	}
	connect(t, f.database).awaitBlocked(4)
	noError(t, writer.revoke(endpoint))
	follower.awaitRevoked(endpoint)
}
