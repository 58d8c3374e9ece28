package packages

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// addition is a request to list a local server.
type addition struct {
	// written is the server as the request has it, and pkg its package if that can be followed.
	written     listing
	pkg         launch.Package
	observation jsontext.Value
	// probe is nil unless a downloaded package was run for the observation.
	probe *trust.ProbeRun
	// q is nil unless the package has an index.
	q *inquiry
}

// Add lists a stdio server for one organisation. Like any other, it counts once it is
// approved. If its package has an index, a tag or a range gives way to the release that it
// leads to, and the package is checked before Add returns.
func (p *Packages) Add(ctx context.Context, actor access.Actor, org string, request v1.LocalServerRequest) (v1.Server, error) {
	a, err := p.newAddition(ctx, actor, org, request)
	if err != nil {
		return v1.Server{}, err
	}
	var id string
	err = p.transact(ctx, a.q, func(tx *store.Tx) (err error) {
		id, err = p.add(ctx, tx, actor, org, a)
		return err
	})
	if err == nil && a.q != nil {
		err = p.checkAdded(ctx, a, id)
	}
	if err != nil {
		return v1.Server{}, err
	}
	added, err := p.describe(ctx, actor, org, id)
	if a.q == nil {
		added.Watch = p.whyUnwatched(a)
	}
	return added, err
}

// newAddition admits the actor, reads the request, and asks the package's index.
func (p *Packages) newAddition(ctx context.Context, actor access.Actor, org string, request v1.LocalServerRequest) (addition, error) {
	if err := p.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return addition{}, err
	}
	if request.Probe != nil && request.Observation == nil {
		return addition{}, failure.New(failure.Invalid, "a probe needs its observation")
	}
	written, err := listingOf(request)
	if err != nil {
		return addition{}, err
	}
	a := addition{written: written, observation: request.Observation, probe: request.Probe}
	if pkg, ok := packageOf(written.Summary()); ok {
		a.pkg = pkg
	}
	if p.config.Indexes.Has(a.pkg) {
		a.q, err = p.begin(ctx, a.pkg.ID)
	}
	return a, err
}

// editListing locks the server that an admin listed under a name, or starts a new one.
func (p *Packages) editListing(ctx context.Context, tx *store.Tx, org, name string) (*edit, error) {
	known, err := tx.LockListings(ctx, org, trust.SourceAdmin, []string{name})
	if err != nil {
		return nil, err
	}
	return p.edit(ctx, tx, cmp.Or(known[name], &trust.Server{ID: ids.New("srv"), Source: trust.SourceAdmin, Owner: org}))
}

func (p *Packages) add(ctx context.Context, tx *store.Tx, actor access.Actor, org string, a addition) (string, error) {
	e, err := p.editListing(ctx, tx, org, a.written.Name)
	if err != nil {
		return "", err
	}
	server, now := e.server, p.view.Now()
	before := *server
	if err := a.apply(ctx, e); err != nil {
		return "", err
	}
	if server.Number != before.Number || a.q == nil {
		server.Watch.Checked = false // what the index last confirmed may be another release
		server.SeenAt = now
	}
	server.OutdatedAt = time.Time{}
	if server.Number != before.Number {
		if err := trail.Record(tx, now, actor, trail.Act{Org: org, Action: "server.added", Subject: server.ID}, server.Summary); err != nil {
			return "", err
		}
	}
	if err := e.save(ctx); err != nil {
		return "", err
	}
	if a.probe != nil && (a.q == nil || len(a.q.open) == 0) { // with open questions the release is not known yet, and this is run again
		if _, err := p.recordProbe(ctx, e, actor, v1.ProbeReport{ProbeRun: *a.probe}); err != nil {
			return "", err
		}
	}
	if err := e.react(ctx); err != nil {
		return "", err
	}
	if a.q != nil {
		tx.WatchPackage(a.pkg.ID, server.ID, now.Add(p.config.Interval)) // in case the check that follows is cut short
	} else if a.pkg.ID != "" {
		tx.WatchPackage(a.pkg.ID, server.ID, now) // another replica may have its index
	}
	return server.ID, nil
}

// apply makes the server list what was asked for.
func (a addition) apply(ctx context.Context, e *edit) error {
	current, followed := packageOf(e.server.Summary)
	followed = followed && current.ID == a.pkg.ID
	before, release := e.server.Watch, a.release()
	watch := trust.Watch{Follows: followOf(a.pkg), Checked: before.Checked, Problem: before.Problem, Swapped: before.Swapped}
	watch.Found = a.pkg.ID != "" && !a.pkg.Pinned() && a.observation == nil
	if followed && a.pkg.Pinned() && (launch.Package{ID: a.pkg.ID, Version: before.Follows}).Fits(a.pkg) {
		watch.Follows = before.Follows
	}
	e.server.Watch = watch

	// Adding a server again loses neither its probe nor its candidate's place.
	if followed && a.q != nil && a.observation == nil && current.Pinned() && a.differsOnlyInRelease(e.server.Summary, current) {
		// The check that follows moves a server in use on, by its own rules.
		inUse := e.server.Baseline(e.server.Owner) != nil && (before.Found || isRuledOn(e.server))
		goesOn := !a.pkg.Pinned() && watch.Follows == before.Follows && inUse
		if isSame(release, current) || !release.Pinned() || goesOn {
			return nil
		}
	}
	if !release.Pinned() {
		e.list(a.written.Surface, a.written.document)
		return nil
	}
	return a.listRelease(ctx, e, release, followed && isSame(release, current))
}

// release returns the release that is asked for or, if no index says which that is, the
// package as it was written.
func (a addition) release() launch.Package {
	if a.q != nil && !a.pkg.Pinned() {
		if newest, failed := a.q.listed(followOf(a.pkg)); failed == nil {
			return a.q.at(newest.Version)
		}
	}
	return a.pkg
}

func (a addition) differsOnlyInRelease(server card.Summary, release launch.Package) bool {
	moved, err := onRelease(a.written.Summary(), release, nil)
	return err == nil && sameLaunches(moved.Summary(), server)
}

// listRelease lists one release, with the facts that are known of it or that the index tells.
// An approved one has those of its approval, whatever the index says now.
func (a addition) listRelease(ctx context.Context, e *edit, release launch.Package, isListed bool) (err error) {
	listed := a.written
	if !a.pkg.Pinned() {
		if listed, err = onRelease(listed.Summary(), release, a.observation); err != nil {
			return err
		}
	}
	approvals, err := e.approvals(ctx, release.ID)
	if err != nil {
		return err
	}
	var facts *card.Release
	switch approved := approvalOf(approvals, release); {
	case approved != nil:
		facts = approved.facts
		if a.q != nil && a.observation == nil && sameLaunches(approved.summary, listed.Summary()) { // with what its probe saw
			listed.Surface, err = e.version(ctx, approved.number)
		}
	case isListed && e.server.Release != nil:
		facts = factsOf(e.server.Summary)
	case a.q != nil:
		if _, failed := a.q.listed(release.Version); failed != nil {
			break
		}
		if read, failed := a.q.release(release.Version); failed == nil {
			facts = &read
		}
	}
	if facts != nil {
		listed.Surface = listed.WithRelease(*facts)
	}
	e.list(listed.Surface, listed.document)
	return err
}

// checkAdded goes on with the inquiry by which a server was added.
func (p *Packages) checkAdded(ctx context.Context, a addition, serverID string) error {
	var named string
	if a.pkg.Pinned() {
		named = serverID
	}
	a.q.Settled[serverID] = card.Fingerprint{}
	if err := p.check(ctx, a.q, named); !errors.Is(err, errOvertaken) {
		return err
	}
	return p.checkNow(ctx, a.pkg.ID, named)
}

// whyUnwatched says why no index was asked about a server's package, if one could have been.
func (p *Packages) whyUnwatched(a addition) *v1.Watch {
	if a.pkg.ID != "" {
		return noIndex(index.Hint(a.pkg))
	}
	for _, l := range a.written.Launches() {
		if pkg, ok := trust.PackageOf(l); ok && p.config.Indexes.Has(pkg) {
			return noIndex("the command names an index of its own, or does not run just the release that the package URL names")
		}
	}
	return nil
}

func noIndex(why string) *v1.Watch {
	return &v1.Watch{Problem: &card.Problem{Code: index.ProblemNoIndex, Message: why}}
}

// describe returns a server once this replica decides by all that has been stored, and by its advisories.
func (p *Packages) describe(ctx context.Context, actor access.Actor, org, id string) (described v1.Server, err error) {
	if err := p.view.LoadWrite(ctx); err != nil {
		return described, err
	}
	listed, err := p.gate.CuratedServer(actor, org, id)
	if err == nil {
		err = p.config.Advisor.Check(ctx, listed, false)
	}
	if err != nil {
		return described, err
	}
	now := p.view.Now()
	err = p.view.Read(now, func(s *view.State) error {
		server, err := p.gate.FindServer(s, actor, access.Curate, org, id)
		if err == nil {
			described = browse.Describe(s, server, org, now)
		}
		return err
	})
	return described, err
}
