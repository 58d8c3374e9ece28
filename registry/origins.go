package registry

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Origin is a registered site or endpoint.
type Origin = store.Origin

// AddOrigin registers a site, card or endpoint and queues its first crawl. Only
// its owner sees it: by default the actor's organisation or, for an operator,
// everyone. Adding one again returns the same origin.
func (r *Registry) AddOrigin(ctx context.Context, actor Actor, owner, url string) (origin Origin, err error) {
	owner = cmp.Or(owner, actor.Org)
	if err := r.enter(actor, curate, owner); err != nil {
		return origin, err
	}
	parsed, err := crawler.ParseOrigin(url)
	if err != nil {
		return origin, invalid(err)
	}
	err = r.store.Write(ctx, func(tx *store.Tx) error {
		origin, err = r.register(ctx, tx, actor, parsed, owner)
		return err
	})
	return origin, err
}

// register returns the origin that an owner sees at an address, after adding it
// and queueing its crawl if there is none or it was withdrawn. It stays locked
// until the commit.
func (r *Registry) register(ctx context.Context, tx *store.Tx, actor Actor, parsed crawler.Origin, owner string) (Origin, error) {
	added, err := tx.AddOrigins(ctx, []store.NewOrigin{newOrigin(parsed, owner, r.now().Add(r.config.CrawlInterval))})
	if err != nil {
		return Origin{}, err
	}
	origin, err := tx.OriginAt(ctx, parsed.String(), owner)
	if err == nil {
		origin, err = tx.LockOrigin(ctx, origin.ID)
	}
	if err != nil || added == 0 && origin.WithdrawnAt.IsZero() {
		return origin, err
	}
	if err := actor.mayTakeUp(origin); err != nil {
		return Origin{}, err
	}
	origin.WithdrawnAt, origin.WithdrawnBy = time.Time{}, ""
	tx.SetWithdrawn(origin)
	if err := record(r, tx, actor, act{org: owner, action: "origin.added", subject: origin.ID}, origin); err != nil {
		return origin, err
	}
	return origin, r.queueCrawls(ctx, tx, origin)
}

func newOrigin(o crawler.Origin, owner string, due time.Time) store.NewOrigin {
	return store.NewOrigin{ID: newID("ori"), URL: o.URL, Owner: owner, Address: o.String(), Location: o.Location(), NextCrawlAt: due}
}

// origin returns an origin that the actor maintains.
func (r *Registry) origin(ctx context.Context, actor Actor, id string) (Origin, error) {
	if err := r.enter(actor, maintain, actor.Org); err != nil {
		return Origin{}, err
	}
	if !isID("ori", id) {
		return Origin{}, noSuch("origin")
	}
	origin, err := r.store.Origin(ctx, id)
	if err == nil && !actor.maintains(origin) {
		return Origin{}, noSuch("origin")
	}
	return origin, missing(err, "origin")
}

// Withdraw stops crawling an origin and delists its servers. Its history and the
// revocations about it stay.
func (r *Registry) Withdraw(ctx context.Context, actor Actor, id, note string) (Origin, error) {
	origin, err := r.origin(ctx, actor, id)
	if err == nil {
		err = cmp.Or(actor.mayWithdraw(origin), checkNote("note", note, false), r.throttlePublisher(actor))
	}
	if err != nil {
		return Origin{}, err
	}
	err = r.write(ctx, func(tx *store.Tx) error {
		if origin, err = tx.LockOrigin(ctx, id); err != nil {
			return err
		}
		// An operator's withdrawal outranks an earlier one, which its maker could undo.
		if !origin.WithdrawnAt.IsZero() && (actor.Role != Operator || Role(origin.WithdrawnBy) == Operator) {
			return nil
		}
		servers, err := tx.LockOriginServers(ctx, id)
		if err != nil {
			return err
		}
		rec := recorder{registry: r, tx: tx}
		for _, server := range servers {
			rec.delist(server)
		}
		origin.WithdrawnAt, origin.WithdrawnBy = r.now(), string(actor.Role)
		tx.SetWithdrawn(origin)
		return record(r, tx, actor, act{origin.Owner, "origin.withdrawn", id, note}, origin)
	})
	return origin, err
}

// OriginList is a page of origins.
type OriginList struct {
	Origins    []Origin `json:"origins"`
	NextCursor string   `json:"next_cursor"`
}

// Origins lists the origins that the actor may see, or only the failing ones.
func (r *Registry) Origins(ctx context.Context, actor Actor, failing bool, page Page) (list OriginList, err error) {
	if err := r.enter(actor, curate, actor.Org); err != nil {
		return list, err
	}
	if err := page.checkCursor("ori"); err != nil {
		return list, err
	}
	origins, err := r.store.Origins(ctx, store.OriginFilter{VisibleTo: actor.Org, Failing: failing, After: page.Cursor, Limit: page.size() + 1})
	list.Origins, list.NextCursor = trim(origins, page, func(o Origin) string { return o.ID })
	return list, err
}

// OriginServers returns the servers that an origin lists now, with an
// organisation's decisions on them if the actor belongs to one.
func (r *Registry) OriginServers(ctx context.Context, actor Actor, org, id string) (servers []Server, err error) {
	if _, err := r.origin(ctx, actor, id); err != nil {
		return nil, err
	}
	if err := r.enter(actor, maintain, cmp.Or(org, actor.Org)); err != nil {
		return nil, err
	}
	now := r.now()
	err = r.view.scan(ctx, now, 0, func(s *state, server *trust.Server) bool {
		if server.OriginID == id && !server.Delisted {
			servers = append(servers, s.describe(server, cmp.Or(org, actor.home(server)), now))
		}
		return true
	})
	return servers, err
}

// OriginHistory is an origin with its latest crawls, newest first.
type OriginHistory struct {
	Origin
	Crawls []CrawlRecord `json:"crawls"`
}

// History returns an origin with what its latest crawls fetched and found.
func (r *Registry) History(ctx context.Context, actor Actor, id string) (OriginHistory, error) {
	origin, err := r.origin(ctx, actor, id)
	if err != nil {
		return OriginHistory{}, err
	}
	reports, err := r.store.CrawlReports(ctx, id)
	if err != nil {
		return OriginHistory{}, err
	}
	history := OriginHistory{origin, make([]CrawlRecord, len(reports))}
	for i, report := range reports {
		if err := json.Unmarshal(report, &history.Crawls[i]); err != nil {
			return OriginHistory{}, err
		}
	}
	return history, nil
}
