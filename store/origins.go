package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Origin is a registered site or endpoint.
type Origin struct {
	ID  string
	URL string
	// Owner is the only organisation that may see the origin, or empty for all.
	Owner     string
	CreatedAt time.Time
	// WithdrawnAt is set while the origin is not crawled and lists nothing.
	WithdrawnAt time.Time
	// WithdrawnBy is the role of whoever withdrew it.
	WithdrawnBy string
	CrawledAt   time.Time
	NextCrawlAt time.Time
	// Failures counts the failed crawls in a row.
	Failures int
	// Slow means that the last crawl took long.
	Slow bool
}

const originColumns = "id, url, coalesce(owner, ''), created_at, withdrawn_at, withdrawn_by, crawled_at, next_crawl_at, failures, slow"

func (o *Origin) columns() []any {
	return []any{
		&o.ID, &o.URL, &o.Owner, &o.CreatedAt, nullableTime{&o.WithdrawnAt}, &o.WithdrawnBy,
		nullableTime{&o.CrawledAt}, &o.NextCrawlAt, &o.Failures, &o.Slow,
	}
}

func scanOrigin(row pgx.Row) (o Origin, err error) {
	err = row.Scan(o.columns()...)
	return o, notFound(err)
}

// NewOrigin is an origin to register.
type NewOrigin struct {
	ID, URL, Owner string
	// Address is the canonical URL, and Location what a revocation matches.
	Address, Location string
	NextCrawlAt       time.Time
}

// AddOrigins registers origins, less those whose owner can already see one at the
// same address. It returns how many are new.
func (t *Tx) AddOrigins(ctx context.Context, origins []NewOrigin) (int, error) {
	// Transactions that share origins take them in the same order, so they cannot deadlock.
	// Written as NOT EXISTS, the check would read every origin for each batch.
	tag, err := t.db.Exec(ctx, `
		INSERT INTO origins (id, address, url, location, owner, next_crawl_at)
		SELECT "ID", "Address", "URL", "Location", nullif("Owner", ''), "NextCrawlAt"
		FROM json_to_recordset($1) AS o("ID" text, "Address" text, "URL" text, "Location" text, "Owner" text, "NextCrawlAt" timestamptz)
		WHERE (SELECT withdrawn_at IS NULL FROM origins WHERE address = "Address" AND coalesce(owner, '') = '') IS NOT TRUE
		ORDER BY "Address" ON CONFLICT DO NOTHING`, origins)
	return int(tag.RowsAffected()), err
}

// AddOwnOrigin registers an origin unless its owner has one at that address, even if all
// can see another there. It returns whether it is new.
func (t *Tx) AddOwnOrigin(ctx context.Context, o NewOrigin) (bool, error) {
	tag, err := t.db.Exec(ctx, "INSERT INTO origins (id, address, url, location, owner, next_crawl_at) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
		o.ID, o.Address, o.URL, o.Location, orNull(o.Owner), o.NextCrawlAt)
	return tag.RowsAffected() > 0, err
}

// OriginAt returns the origin that an owner sees at a canonical address.
func (q Queries) OriginAt(ctx context.Context, address, owner string) (Origin, error) {
	return scanOrigin(q.db.QueryRow(ctx, `
		SELECT `+originColumns+` FROM origins WHERE address = $1 AND coalesce(owner, '') IN ($2, '')
		ORDER BY owner NULLS LAST LIMIT 1`, address, owner))
}

// Origin returns one origin.
func (q Queries) Origin(ctx context.Context, id string) (Origin, error) {
	return scanOrigin(q.db.QueryRow(ctx, "SELECT "+originColumns+" FROM origins WHERE id = $1", id))
}

// LockOrigin returns an origin, and makes other crawls of it wait for the commit.
func (t *Tx) LockOrigin(ctx context.Context, id string) (Origin, error) {
	return scanOrigin(t.db.QueryRow(ctx, "SELECT "+originColumns+" FROM origins WHERE id = $1 FOR NO KEY UPDATE", id))
}

// SetWithdrawn stores whether, when and by whom an origin was withdrawn.
func (t *Tx) SetWithdrawn(o Origin) {
	t.batch.Queue("UPDATE origins SET withdrawn_at = $2, withdrawn_by = $3 WHERE id = $1", o.ID, orNull(o.WithdrawnAt), o.WithdrawnBy)
}

// OriginFilter selects a page of origins, in the order of their ids.
type OriginFilter struct {
	// VisibleTo is an organisation, or empty for every origin.
	VisibleTo string
	Failing   bool
	After     string
	Limit     int
}

// Origins returns a page of origins.
func (q Queries) Origins(ctx context.Context, f OriginFilter) ([]Origin, error) {
	return collect(ctx, q, scanOrigin, `
		SELECT `+originColumns+` FROM origins
		WHERE id > $1 AND ($2 = '' OR owner IS NULL OR owner = $2) AND (NOT $3 OR withdrawn_at IS NULL AND
			(failures > 0 OR id IN (SELECT origin_id FROM credentials WHERE problem <> '')))
		ORDER BY id LIMIT $4`, planEachTime, f.After, f.VisibleTo, f.Failing, f.Limit)
}

// ClaimDueOrigins returns origins whose crawl is due, and puts their next one off
// until retryAt in case this one never happens.
func (t *Tx) ClaimDueOrigins(ctx context.Context, now, retryAt time.Time, limit int) ([]Origin, error) {
	return collect(ctx, t.Queries, scanOrigin, `
		UPDATE origins SET next_crawl_at = $2
		WHERE id IN (SELECT id FROM origins WHERE next_crawl_at <= $1 AND withdrawn_at IS NULL
			ORDER BY next_crawl_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED)
		RETURNING `+originColumns, now, retryAt, limit)
}

// Visit is what a crawl starts from.
type Visit struct {
	Origin
	// StartedAt is by the database's clock, which orders the crawls of all replicas.
	StartedAt time.Time
	Memory    []byte
	Bodies    map[string][]byte
	// CredentialID is empty for an origin that has no credential.
	CredentialID string
}

// BeginVisit returns an origin with the crawler's notes on it.
func (q Queries) BeginVisit(ctx context.Context, id string) (Visit, error) {
	v := Visit{Bodies: map[string][]byte{}}
	var hashes []string
	var bodies [][]byte
	err := q.db.QueryRow(ctx, `
		SELECT `+originColumns+`, clock_timestamp(), memory, b.hashes, b.bodies,
			coalesce((SELECT c.id FROM credentials c WHERE c.origin_id = $1), '')
		FROM origins, LATERAL (SELECT array_agg(hash) AS hashes, array_agg(body) AS bodies FROM origin_bodies WHERE origin_id = id) b
		WHERE id = $1`, id).Scan(append(v.columns(), &v.StartedAt, &v.Memory, &hashes, &bodies, &v.CredentialID)...)
	for i, hash := range hashes {
		v.Bodies[hash] = bodies[i]
	}
	return v, notFound(err)
}

// KeptCrawls is how many of an origin's latest crawl reports are kept.
const KeptCrawls = 20

// EndVisit stores the schedule and notes that a crawl leaves, and its report.
// It does not write again the bodies in stored.
func (t *Tx) EndVisit(v Visit, stored map[string][]byte, report []byte) {
	t.batch.Queue("UPDATE origins SET crawled_at = $2, next_crawl_at = $3, failures = $4, slow = $5, memory = $6 WHERE id = $1",
		v.ID, v.StartedAt, v.NextCrawlAt, v.Failures, v.Slow, v.Memory)
	t.batch.Queue("INSERT INTO crawls (origin_id, started_at, report) VALUES ($1, $2, $3)", v.ID, v.StartedAt, report)
	t.batch.Queue(`
		DELETE FROM crawls WHERE origin_id = $1
		AND started_at <= (SELECT started_at FROM crawls WHERE origin_id = $1 ORDER BY started_at DESC OFFSET $2 LIMIT 1)`, v.ID, KeptCrawls)
	changed := len(stored) != len(v.Bodies)
	for hash, body := range v.Bodies {
		if _, ok := stored[hash]; !ok {
			changed = true
			t.batch.Queue("INSERT INTO origin_bodies VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", v.ID, hash, body)
		}
	}
	if changed {
		t.batch.Queue("DELETE FROM origin_bodies WHERE origin_id = $1 AND hash <> ALL($2)", v.ID, slices.AppendSeq([]string{}, maps.Keys(v.Bodies)))
	}
}

// CrawlReports returns the reports of an origin's latest crawls, newest first.
func (q Queries) CrawlReports(ctx context.Context, originID string) ([][]byte, error) {
	return collect(ctx, q, func(row pgx.Row) (report []byte, err error) {
		err = row.Scan(&report)
		return report, err
	}, "SELECT report FROM crawls WHERE origin_id = $1 ORDER BY started_at DESC", originID)
}
