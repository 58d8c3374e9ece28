package advisories

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// deferral is a version that a policy would have approved.
type deferral struct {
	number int
	at     time.Time
}

// deferrals are by server id. The zero value is ready.
type deferrals struct {
	mu  sync.Mutex
	all map[string]deferral
}

func (d *deferrals) put(id string, waiting deferral) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.all == nil {
		d.all = map[string]deferral{}
	}
	d.all[id] = waiting
}

func (d *deferrals) copy() map[string]deferral {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.all)
}

// forget spares a server that has been deferred again since.
func (d *deferrals) forget(resumed map[string]deferral) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.all, func(id string, waiting deferral) bool { return resumed[id] == waiting })
}

// HasChecked reports whether every source has been heard on a server's packages. If not, its
// automatic approval is reconsidered once they have. It reads memory alone.
func (a *Advisories) HasChecked(server *trust.Server) bool {
	if len(a.sources) == 0 || a.known.have(checked, listedBy(server)) {
		return true
	}
	a.deferred.put(server.ID, deferral{server.Number, time.Now()})
	return false
}

// commitPatience is how long the transaction that deferred an approval may take to commit.
const commitPatience = 10 * time.Minute

func (a *Advisories) resumeDeferred(ctx context.Context, reconsider func(context.Context, string) error) error {
	ready := a.deferred.copy()
	maps.DeleteFunc(ready, func(id string, d deferral) bool { return !a.mayResume(id, d) })
	if len(ready) == 0 {
		return nil
	}
	orgs, err := a.organizations()
	for i := 0; i < len(orgs) && err == nil; i++ {
		err = reconsider(ctx, orgs[i])
	}
	if err == nil {
		a.deferred.forget(ready)
	}
	return err
}

func (a *Advisories) mayResume(id string, d deferral) bool {
	var server *trust.Server
	_ = a.view.Read(a.view.Now(), func(s *view.State) error { // a replica in doubt approves nothing
		server = s.Catalog.Server(id)
		return nil
	})
	if server == nil || server.Number < d.number {
		return time.Since(d.at) > commitPatience
	}
	return a.known.have(checked, listedBy(server))
}
