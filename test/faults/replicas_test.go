//go:build linux || darwin

package faults

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/carded-mcp/carded/registry/lists"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

// startThree starts three replicas at the same moment.
func (f fleet) startThree(flags ...string) []*replica {
	f.t.Helper()
	replicas, failures := make([]*replica, 3), make([]error, 3)
	var starting sync.WaitGroup
	for i := range replicas {
		starting.Go(func() { replicas[i], failures[i] = f.tryStart(flags...) })
	}
	starting.Wait()
	noError(f.t, errors.Join(failures...))
	return replicas
}

func TestConcurrentFirstStartsMakeOneRegistry(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	replicas, db := f.startThree(), connect(t, f.database)
	for _, rows := range []string{"schema_migrations WHERE NOT dirty", "signing_keys", "tokens", "organizations"} {
		if n := db.count(rows); n != 1 {
			t.Errorf("%s: %d rows, want 1", rows, n)
		}
	}
	endpoint := replicas[0].allowed(replicas...)
	noError(t, replicas[1].revoke(endpoint))
	for _, r := range replicas {
		r.awaitRevoked(endpoint)
	}
}

func TestThreeReplicasCrawlEachOriginOnce(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	replicas, db := f.startThree("--crawl-workers", "2"), connect(t, f.database)
	publishers := make([]*publisher, 30)
	for i := range publishers {
		publishers[i] = newPublisher(t)
		for _, r := range replicas {
			r.add(publishers[i])
		}
	}
	wantVisits := func(want int) {
		t.Helper()
		eventually(t, "all origins are crawled", func() bool {
			return db.count("crawls") >= want*len(publishers) && db.count("river_job WHERE finalized_at IS NULL") == 0
		})
		for _, p := range publishers {
			if got := p.visits(); got != want {
				t.Errorf("%s had %d visits, want %d", p.URL, got, want)
			}
		}
	}
	wantVisits(1)
	db.exec("UPDATE origins SET next_crawl_at = now()")
	wantVisits(2)
}

func TestAKilledWorkersJobIsPickedUp(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	doomed, db := f.start(), connect(t, f.database)
	eventually(t, "the first replica leads", func() bool { return db.count("river_leader") == 1 })
	p := newPublisher(t)
	p.answer(hang)
	id := doomed.add(p)
	eventually(t, "the crawl is under way", func() bool { return p.visits() > 0 })
	doomed.Kill()
	p.publish("search")

	// Age the job and its leader by the time after which the manual promises a rescue.
	db.exec(`UPDATE river_job SET attempted_at = attempted_at - interval '150 seconds';
		UPDATE river_leader SET elected_at = elected_at - interval '150 seconds', expires_at = expires_at - interval '150 seconds'`)
	survivor := f.start()
	f.start()
	survivor.awaitCrawl(id)
	if crawls := survivor.crawls(id); len(crawls) != 1 || crawls[0].Servers != 1 || p.visits() != 2 {
		t.Errorf("after %d visits the crawls are %+v, want one from the second visit", p.visits(), crawls)
	}
}

func TestAReplicaWithAnotherKeyRefusesToStart(t *testing.T) {
	t.Parallel()
	f := newFleet(t, pgtest.URL(t))
	f.start()
	foreign := filepath.Join(t.TempDir(), "foreign.pem")
	newFleet(t, pgtest.URL(t)).start("--signing-key", foreign).Stop()
	_, err := lists.AddKey(foreign) // a rotation is no way in either
	noError(t, err)

	missing := filepath.Join(t.TempDir(), "missing.pem")
	for file, want := range map[string]string{foreign: "not this database's signing key", missing: "does not hold it"} {
		if _, err := f.tryStart("--signing-key", file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := os.Stat(missing); err == nil || connect(t, f.database).count("signing_keys") != 1 {
		t.Error("a refused replica left a key behind")
	}
}
