//go:build linux || darwin

package faults

import (
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

// killAtWork kills a replica while it takes revocations and approvals, and waits
// on one origin while it stores versions of another.
func killAtWork(r *replica, acknowledged *ledger, p *publisher, kill func()) {
	t := r.t
	t.Helper()
	stuck := newPublisher(t)
	defer stuck.publish("search") // it keeps its port, or a later origin could be taken for it
	stuck.answer(hang)
	id := r.add(p)
	r.add(stuck)
	revocations, approvals := acknowledged.size()
	// Writes are bound to fail once the replica is dead.
	revoke := func() { _ = acknowledged.revoke(r) }
	stop := repeat(t, revoke, revoke, func() { _ = acknowledged.release(r, p, id) })
	eventually(t, "the replica is at work", func() bool {
		nowRevocations, nowApprovals := acknowledged.size()
		return nowRevocations > revocations && nowApprovals > approvals && stuck.visits() > 0
	})
	time.Sleep(rand.N(10 * time.Millisecond)) // so that kills fall in every phase of a write
	kill()
	stop()
}

func TestFiftyKillsLoseNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	witness, p := f.start("--role", "serve"), newPublisher(t)
	var acknowledged ledger
	for range 50 {
		r := f.start()
		killAtWork(r, &acknowledged, p, func() { r.Kill() })
	}
	acknowledged.check(connect(t, f.database), witness, f.start())
}

// postmaster returns the pid of the private PostgreSQL that a replica of ours runs.
func (f fleet) postmaster() int {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(f.dataDir, "postgres", "postmaster.pid"))
	noError(f.t, err)
	first, _, _ := strings.Cut(string(text), "\n")
	pid, err := strconv.Atoi(first)
	if err != nil || pid <= 1 {
		f.t.Fatalf("postmaster.pid starts with %q", first)
	}
	return pid
}

// connectPrivate connects to that PostgreSQL, by a path short enough for a socket.
func (f fleet) connectPrivate() session {
	f.t.Helper()
	alias := filepath.Join(scratch, strconv.Itoa(f.postmaster()))
	noError(f.t, os.Symlink(filepath.Join(f.dataDir, "postgres"), alias))
	return connect(f.t, "postgres://carded@/postgres?port=5432&sslmode=disable&host="+url.QueryEscape(alias))
}

func TestThePrivateDatabaseRecoversFromKills(t *testing.T) {
	t.Parallel()
	f, p := newFleet(t, ""), newPublisher(t)
	var acknowledged ledger
	for round := range 6 {
		r := f.start()
		killAtWork(r, &acknowledged, p, func() {
			// Every other time PostgreSQL gets no chance to shut down either.
			if round%2 == 1 {
				noError(t, syscall.Kill(f.postmaster(), syscall.SIGKILL))
			}
			r.Kill()
		})
	}
	r := f.start()
	acknowledged.check(f.connectPrivate(), r)
}
