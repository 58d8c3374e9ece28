package ingest

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Add registers a site, card or endpoint and queues its first crawl. Only
// its owner sees it: by default the actor's organisation or, for an operator,
// everyone. Adding one again returns the same origin.
func (o *Origins) Add(ctx context.Context, actor access.Actor, owner, url string) (origin v1.Origin, err error) {
	owner = cmp.Or(owner, actor.Org)
	if err := o.gate.Enter(actor, access.Curate, owner); err != nil {
		return origin, err
	}
	parsed, err := crawler.ParseNewOrigin(url)
	if err != nil {
		return origin, failure.BadInput(err)
	}
	err = o.store.Write(ctx, func(tx *store.Tx) error {
		origin, err = o.Register(ctx, tx, actor, parsed, owner)
		if err == nil && owner == view.Everyone {
			origin.SignedInTwin, err = signedInTwin(ctx, tx.Queries, parsed)
		}
		return err
	})
	return origin, err
}

// signedInTwin returns the id of the origin at an address that an operator who names no
// organisation has given a credential, or "".
func signedInTwin(ctx context.Context, db store.Queries, parsed crawler.Origin) (string, error) {
	twin, err := db.OriginAt(ctx, parsed.String(), trust.DefaultOrg)
	if err != nil {
		return "", err
	}
	shown, err := describe(ctx, db, twin)
	if err != nil || shown[0].Credential == nil {
		return "", err
	}
	return twin.ID, nil
}

// Register returns the origin that an owner sees at an address, after adding it
// and queueing its crawl if there is none or it was withdrawn. It stays locked
// until the commit.
func (o *Origins) Register(ctx context.Context, tx *store.Tx, actor access.Actor, parsed crawler.Origin, owner string) (v1.Origin, error) {
	added, err := tx.AddOrigins(ctx, []store.NewOrigin{newOrigin(parsed, owner, o.view.Now().Add(o.config.Interval))})
	if err != nil {
		return v1.Origin{}, err
	}
	origin, err := o.takeUp(ctx, tx, actor, parsed, owner, added > 0)
	if err != nil {
		return v1.Origin{}, err
	}
	shown, err := describe(ctx, tx.Queries, origin)
	return shown[0], err
}

// takeUp locks the origin that an owner sees at an address. If it was just added, or had
// been withdrawn, it records that and queues its crawl.
func (o *Origins) takeUp(ctx context.Context, tx *store.Tx, actor access.Actor, parsed crawler.Origin, owner string, added bool) (store.Origin, error) {
	origin, err := tx.OriginAt(ctx, parsed.String(), owner)
	if err == nil {
		origin, err = tx.LockOrigin(ctx, origin.ID)
	}
	if err != nil || !added && origin.WithdrawnAt.IsZero() {
		return origin, err
	}
	if err := actor.MayTakeUp(origin); err != nil {
		return origin, err
	}
	origin.WithdrawnAt, origin.WithdrawnBy = time.Time{}, ""
	tx.SetWithdrawn(origin)
	if err := trail.Record(tx, o.view.Now(), actor, trail.Act{Org: owner, Action: "origin.added", Subject: origin.ID}, originOf(origin)); err != nil {
		return origin, err
	}
	return origin, o.queueCrawls(ctx, tx, origin)
}

func newOrigin(o crawler.Origin, owner string, due time.Time) store.NewOrigin {
	return store.NewOrigin{ID: ids.New("ori"), URL: o.URL, Owner: owner, Address: o.String(), Location: o.Location(), NextCrawlAt: due}
}

// Withdraw stops crawling an origin, delists its servers and deletes its credential.
// Its history and the revocations about it stay.
func (o *Origins) Withdraw(ctx context.Context, actor access.Actor, id, note string) (v1.Origin, error) {
	origin, err := o.gate.Origin(ctx, actor, id)
	if err == nil {
		err = cmp.Or(actor.MayWithdraw(origin), failure.CheckText("note", note, false), o.gate.ThrottlePublisher(actor))
	}
	if err != nil {
		return v1.Origin{}, err
	}
	err = o.view.Write(ctx, func(tx *store.Tx) error {
		if origin, err = tx.LockOrigin(ctx, id); err != nil {
			return err
		}
		// An operator's withdrawal outranks an earlier one, which its maker could undo.
		if !origin.WithdrawnAt.IsZero() && (actor.Role != v1.Operator || v1.Role(origin.WithdrawnBy) == v1.Operator) {
			return nil
		}
		servers, err := tx.LockOriginServers(ctx, id)
		if err != nil {
			return err
		}
		if _, err := o.deleteCredential(ctx, tx, actor, id); err != nil {
			return err
		}
		rec := o.recorder(tx)
		for _, server := range servers {
			rec.delist(server)
		}
		origin.WithdrawnAt, origin.WithdrawnBy = o.view.Now(), string(actor.Role)
		tx.SetWithdrawn(origin)
		return trail.Record(tx, o.view.Now(), actor, trail.Act{Org: origin.Owner, Action: "origin.withdrawn", Subject: id, Note: note}, originOf(origin))
	})
	return originOf(origin), err
}

// List lists the origins that an organisation may see, or only the failing ones. An empty org
// means the actor's own or, for an operator, any.
func (o *Origins) List(ctx context.Context, actor access.Actor, org string, failing bool, page paging.Page) (list v1.OriginList, err error) {
	org = cmp.Or(org, actor.Org)
	if err := o.gate.Enter(actor, access.Curate, org); err != nil {
		return list, err
	}
	if err := page.CheckCursor("ori"); err != nil {
		return list, err
	}
	rows, err := o.store.Origins(ctx, store.OriginFilter{VisibleTo: org, Failing: failing, After: page.Cursor, Limit: page.Size() + 1})
	if err != nil {
		return list, err
	}
	origins, err := describe(ctx, o.store.Queries, rows...)
	list.Origins, list.NextCursor = paging.Trim(origins, page, func(origin v1.Origin) string { return origin.ID })
	return list, err
}

// Servers returns the servers that an origin lists now, with an
// organisation's decisions on them if the actor belongs to one.
func (o *Origins) Servers(ctx context.Context, actor access.Actor, org, id string) (servers []v1.Server, err error) {
	if _, err := o.gate.Origin(ctx, actor, id); err != nil {
		return nil, err
	}
	if err := o.gate.Enter(actor, access.Maintain, cmp.Or(org, actor.Org)); err != nil {
		return nil, err
	}
	now := o.view.Now()
	err = o.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if server.OriginID == id && !server.Delisted {
			servers = append(servers, browse.Describe(s, server, cmp.Or(org, actor.Home(server)), now))
		}
		return true
	})
	return servers, err
}

// History returns an origin with what its latest crawls fetched and found.
func (o *Origins) History(ctx context.Context, actor access.Actor, id string) (v1.OriginHistory, error) {
	origin, err := o.gate.Origin(ctx, actor, id)
	if err != nil {
		return v1.OriginHistory{}, err
	}
	reports, err := o.store.CrawlReports(ctx, id)
	if err != nil {
		return v1.OriginHistory{}, err
	}
	shown, err := describe(ctx, o.store.Queries, origin)
	if err != nil {
		return v1.OriginHistory{}, err
	}
	history := v1.OriginHistory{Origin: shown[0], Crawls: make([]v1.CrawlRecord, len(reports))}
	for i, report := range reports {
		if err := json.Unmarshal(report, &history.Crawls[i]); err != nil {
			return v1.OriginHistory{}, err
		}
	}
	return history, nil
}

func originOf(row store.Origin) v1.Origin {
	return v1.Origin{
		ID: row.ID, URL: row.URL, Owner: row.Owner, CreatedAt: row.CreatedAt, WithdrawnAt: row.WithdrawnAt, WithdrawnBy: v1.Role(row.WithdrawnBy),
		CrawledAt: row.CrawledAt, NextCrawlAt: row.NextCrawlAt, Failures: row.Failures,
	}
}
