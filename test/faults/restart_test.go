//go:build linux || darwin

package faults

import (
	"net/http"
	"syscall"
	"testing"
)

func TestPostgresRestartsUnderLoad(t *testing.T) {
	t.Parallel()
	postgres := newCluster(t)
	network := newLink(t, postgres.URL())
	f := newFleet(t, network.url)
	a, b, p := f.start(), f.start(), newPublisher(t)
	endpoint, id := a.allowed(b), a.add(p)
	a.awaitCrawl(id)

	var acknowledged ledger
	judge := func(err error) {
		if status := statusOf(err); status != http.StatusOK && status != http.StatusServiceUnavailable {
			t.Errorf("a write got %d: %v", status, err)
		}
	}
	stop := repeat(t,
		func() { judge(acknowledged.revoke(a)) },
		func() { judge(acknowledged.revoke(b)) },
		func() { judge(acknowledged.release(b, p, id)) },
		func() {
			if !a.allows(endpoint) || !b.allows(endpoint) {
				t.Error("a decision was not served")
			}
		})
	awaitWrites := func() {
		revocations, approvals := acknowledged.size()
		eventually(t, "writes succeed", func() bool {
			nowRevocations, nowApprovals := acknowledged.size()
			return nowRevocations > revocations+5 && nowApprovals > approvals
		})
	}
	for range 3 {
		awaitWrites()
		noError(t, postgres.Stop())
		if status := a.status("/v1/revocations.jws"); status != http.StatusServiceUnavailable {
			t.Errorf("without a database a list got %d", status)
		}
		postgres.start()
		network.mend(postgres.URL())
	}
	awaitWrites()
	stop()
	acknowledged.check(connect(t, postgres.URL()), a, b)
	a.awaitCrawl(b.add(newPublisher(t)))
}

// crash kills one backend, upon which PostgreSQL drops all that is not on disk
// and recovers. It returns a session from after that.
func (c *cluster) crash(db session) session {
	c.t.Helper()
	bystander := connect(c.t, c.URL())
	noError(c.t, syscall.Kill(db.number("SELECT pg_backend_pid()"), syscall.SIGKILL))
	eventually(c.t, "PostgreSQL ends all sessions", func() bool { return bystander.conn.Ping(c.t.Context()) != nil })
	return connect(c.t, c.URL())
}

// newLazyCluster returns a cluster that writes its log only when it must.
func newLazyCluster(t *testing.T) (*cluster, session) {
	postgres := newCluster(t)
	db := connect(t, postgres.URL())
	db.exec("ALTER SYSTEM SET wal_writer_delay = '10s'")
	db.exec("ALTER SYSTEM SET synchronous_commit = off")
	db.exec("SELECT pg_reload_conf()")
	return postgres, db
}

func TestWritesAreDurableWhateverTheServersDefault(t *testing.T) {
	t.Parallel()
	postgres, db := newLazyCluster(t)
	r := newFleet(t, postgres.URL()).start()
	noError(t, r.revoke(newEndpoint()))
	if postgres.crash(db).count("revocations") != 1 {
		t.Error("an acknowledged revocation is lost")
	}
}

// After a crash PostgreSQL hands out again the transaction ids that left no
// trace on disk, though a replica has seen them end.
func TestNoRevocationHidesBehindAReusedTransactionID(t *testing.T) {
	t.Parallel()
	postgres, db := newLazyCluster(t)
	f, network := newFleet(t, postgres.URL()), newLink(t, postgres.URL())
	writer, follower := f.start("--role", "serve"), f.via(network).start("--role", "serve")
	endpoint := writer.allowed(follower)
	useIDs := func(count int) {
		for range count {
			db.exec("BEGIN; SELECT pg_current_xact_id(); ROLLBACK")
		}
	}

	useIDs(50)
	if status := follower.status("/v1/revocations.jws"); status != http.StatusOK {
		t.Fatalf("the follower did not catch up: %d", status)
	}
	network.cut()
	db = postgres.crash(db)
	eventually(t, "the revocation is taken", func() bool { return writer.revoke(endpoint) == nil })
	useIDs(100)
	network.mend(postgres.URL())
	network.reset()
	follower.awaitRevoked(endpoint)
}
