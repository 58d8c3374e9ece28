package packages

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/schedule"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// errOvertaken means that a check which began later has been stored, so this one may be out of date.
var errOvertaken = errors.New("a later check of the package has been stored")

// Check asks the index about a local server's package now. The server's watch says what came of it.
func (p *Packages) Check(ctx context.Context, actor access.Actor, org, serverID string) (v1.Server, error) {
	server, err := p.gate.CuratedServer(actor, org, serverID)
	if err != nil {
		return v1.Server{}, err
	}
	pkg, followed := packageOf(server.Summary)
	switch {
	case server.OriginID != "":
		return v1.Server{}, failure.New(failure.Invalid, "the server is listed by the origin %s: crawl that", server.OriginID)
	case server.Source != trust.SourceAdmin || !followed:
		return v1.Server{}, failure.New(failure.Invalid, "only a server that an admin added, and that runs one package from its usual index, can be checked")
	case !p.config.Indexes.Has(pkg):
		described, err := p.describe(ctx, actor, org, serverID)
		described.Watch = noIndex(index.Hint(pkg))
		return described, err
	}
	err = p.store.Write(ctx, func(tx *store.Tx) error {
		tx.WatchPackage(pkg.ID, serverID, p.view.Now().Add(p.config.Interval))
		return nil
	})
	if err == nil {
		err = p.checkNow(ctx, pkg.ID, "")
	}
	if err != nil {
		return v1.Server{}, err
	}
	return p.describe(ctx, actor, org, serverID)
}

// checkNow makes a whole check. One that overtakes it began later, and so does as well.
func (p *Packages) checkNow(ctx context.Context, id, named string) error {
	q, err := p.begin(ctx, id)
	if err == nil {
		err = p.check(ctx, q, named)
	}
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

func (p *Packages) begin(ctx context.Context, id string) (*inquiry, error) {
	check, err := p.store.BeginPackageCheck(ctx, id)
	if err != nil {
		return nil, err
	}
	return p.inquire(ctx, check)
}

// check settles a package's servers in one transaction. Named is the id of a server whose
// release an admin has just named, if any: whoever approves next must find that one.
func (p *Packages) check(ctx context.Context, q *inquiry, named string) error {
	var outcome schedule.Outcome
	err := p.transact(ctx, q, func(tx *store.Tx) error {
		servers, err := tx.LockServers(ctx, slices.Collect(maps.Keys(q.Settled))...)
		if err != nil {
			return err
		}
		now := p.view.Now()
		outcome = q.outcome(now)
		ended := q.PackageCheck
		ended.NextCheckAt, ended.Failures = outcome.Next(now, p.config.Interval, q.Failures)
		ended.Slow = time.Since(q.began) > schedule.Slow
		if latest, err := tx.EndPackageCheck(ctx, ended); err != nil || !latest {
			return cmp.Or(err, errOvertaken)
		}
		return p.settleAll(ctx, tx, q, servers, named)
	})
	if err == nil {
		p.checks[map[bool]string{false: "ok", true: "failed"}[outcome.Failed]].Inc()
	}
	return err
}

// settleAll passes over each server for which nothing has changed since it was last settled.
func (p *Packages) settleAll(ctx context.Context, tx *store.Tx, q *inquiry, servers []*trust.Server, named string) error {
	memory, now := q.memory(), p.view.Now()
	notes, err := json.Marshal(memory, json.Deterministic(true))
	if err != nil {
		return err
	}
	listings, settled := sha256.Sum256(notes), 0
	for _, server := range servers {
		inputs := p.inputs(server, listings)
		if inputs == q.Settled[server.ID] && inputs != (card.Fingerprint{}) && !q.outcome(now).Failed {
			tx.MarkSeen(store.Seen{ServerID: server.ID, At: now})
			continue
		}
		e, err := p.edit(ctx, tx, server)
		if err != nil {
			return err
		}
		s := settlement{edit: e, packages: p, q: q, now: now, keepsListed: server.ID == named, listingsChanged: !bytes.Equal(notes, q.Memory)}
		if err := s.settle(ctx); err != nil {
			return err
		}
		if s.unfinished || q.outcome(now).Failed {
			inputs = card.Fingerprint{}
		}
		tx.SettlePackage(q.ID, server.ID, inputs)
		settled++
	}
	if settled == len(servers) && !q.outcome(now).Failed { // only then is it known which tags of an image matter
		maps.DeleteFunc(memory, func(document string, _ index.Memory) bool { return !q.used[document] })
		if notes, err = json.Marshal(memory, json.Deterministic(true)); err != nil {
			return err
		}
	}
	if !bytes.Equal(notes, q.Memory) {
		tx.RememberPackage(q.ID, notes)
	}
	return nil
}

// inputs is a hash of all that settling a locked server goes by, but for the time. It is zero
// where that is not known. If the view lags, the next check finds another hash.
func (p *Packages) inputs(locked *trust.Server, listings card.Fingerprint) (hash card.Fingerprint) {
	now := p.view.Now()
	_ = p.view.Read(now, func(s *view.State) error {
		server, org := s.Catalog.Server(locked.ID), locked.Owner
		if server != nil && server.Sequence == locked.Sequence && locked.OutdatedAt.IsZero() {
			automatic := s.Catalog.Upgrade(org, server, server.Baseline(org), now).Automatic
			hash = sha256.Sum256(fmt.Appendln(nil, listings, server.Sequence, server.SequenceFor(org), s.RevocationMark(org).Sequence, automatic))
		}
		return nil
	})
	return hash
}
