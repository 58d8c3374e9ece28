package registry

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
)

// Origin is a registered site or endpoint.
type Origin = store.Origin

// AddOrigin registers a site, card or endpoint and queues its first crawl. An
// operator's origin is visible to all, and an admin's to that organisation
// alone. Adding one again returns the same origin.
func (r *Registry) AddOrigin(ctx context.Context, actor Actor, url string) (origin Origin, err error) {
	if err := r.enter(actor, curate, actor.Org); err != nil {
		return origin, err
	}
	parsed, err := crawler.ParseOrigin(url)
	if err != nil {
		return origin, invalid(err)
	}
	err = r.store.Write(ctx, func(tx *store.Tx) error {
		origin, err = r.register(ctx, tx, parsed, actor.Org)
		return err
	})
	return origin, err
}

// register returns the origin that an owner sees at an address, after adding it
// and queueing its crawl if there is none.
func (r *Registry) register(ctx context.Context, tx *store.Tx, parsed crawler.Origin, owner string) (Origin, error) {
	added, err := tx.AddOrigins(ctx, []store.NewOrigin{newOrigin(parsed, owner, r.now().Add(r.config.CrawlInterval))})
	if err != nil {
		return Origin{}, err
	}
	origin, err := tx.OriginAt(ctx, parsed.Address.String(), owner)
	if err != nil || added == 0 {
		return origin, err
	}
	return origin, r.queueCrawls(ctx, tx, origin)
}

func newOrigin(o crawler.Origin, owner string, due time.Time) store.NewOrigin {
	return store.NewOrigin{ID: newID("ori"), URL: o.URL, Owner: owner, Address: o.Address.String(), Location: o.Location(), NextCrawlAt: due}
}

// origin returns an origin on which the actor has a permission.
func (r *Registry) origin(ctx context.Context, actor Actor, p permission, id string) (Origin, error) {
	if err := r.enter(actor, p, actor.Org); err != nil {
		return Origin{}, err
	}
	if !isID("ori", id) {
		return Origin{}, noSuch("origin")
	}
	origin, err := r.store.Origin(ctx, id)
	if err == nil && !actor.sees(origin.Owner) {
		return Origin{}, noSuch("origin")
	}
	return origin, missing(err, "origin")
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
	if page.Cursor != "" && !isID("ori", page.Cursor) {
		return list, errBadCursor
	}
	origins, err := r.store.Origins(ctx, store.OriginFilter{VisibleTo: actor.Org, Failing: failing, After: page.Cursor, Limit: page.size() + 1})
	list.Origins, list.NextCursor = trim(origins, page, func(o Origin) string { return o.ID })
	return list, err
}

// OriginHistory is an origin with its latest crawls, newest first.
type OriginHistory struct {
	Origin
	Crawls []CrawlRecord `json:"crawls"`
}

// History returns an origin with what its latest crawls fetched and found.
func (r *Registry) History(ctx context.Context, actor Actor, id string) (OriginHistory, error) {
	origin, err := r.origin(ctx, actor, curate, id)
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
