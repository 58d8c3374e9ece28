package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Asked is how often an organisation's hosts asked for something in vain.
type Asked struct {
	Org string
	// Subject is a server's id or, with a space in it, describes something unknown.
	Subject string
	Count   int64
	LastAt  time.Time
	// Unmet is the code of the reason for which a host was last refused, if the fault lay in
	// its question and not in the server.
	Unmet string
}

const (
	// maxUnknownSubjects bounds what one organisation's hosts can make us keep. Past
	// it the least wanted are forgotten, but never a server.
	maxUnknownSubjects = 5000
	// askedMemory is how long a count is kept after the last question.
	askedMemory = 30 * 24 * time.Hour
)

// AddAsked adds to the counts. It sorts them, so that replicas cannot deadlock.
func (t *Tx) AddAsked(all []Asked, now time.Time) {
	slices.SortFunc(all, func(a, b Asked) int { return cmp.Or(cmp.Compare(a.Org, b.Org), cmp.Compare(a.Subject, b.Subject)) })
	for i, d := range all {
		t.batch.Queue(`
			INSERT INTO demand AS d (org, subject, count, last_at, unmet) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (org, subject) DO UPDATE SET count = d.count + $3, last_at = greatest(d.last_at, $4), unmet = $5`,
			d.Org, d.Subject, d.Count, d.LastAt, d.Unmet)
		if i == len(all)-1 || all[i+1].Org != d.Org {
			t.batch.Queue(`
				DELETE FROM demand WHERE (org, subject) IN (
					SELECT org, subject FROM demand WHERE org = $1 AND (last_at < $2 OR subject IN (
						SELECT subject FROM demand WHERE org = $1 AND subject LIKE '% %' ORDER BY count DESC, last_at DESC OFFSET $3))
					FOR UPDATE SKIP LOCKED)`, d.Org, now.Add(-askedMemory), maxUnknownSubjects)
		}
	}
}

// forgetAsked does not wait for a count that is being raised. A transaction that
// approves several servers takes them in another order, and could deadlock.
func (t *Tx) forgetAsked(org, subject string) {
	t.batch.Queue(`
		DELETE FROM demand WHERE (org, subject) IN (
			SELECT org, subject FROM demand WHERE org = $1 AND subject = $2 FOR UPDATE SKIP LOCKED)`, org, subject)
}

const selectAsked = "SELECT org, subject, count, last_at, unmet FROM demand WHERE org = $1 AND last_at >= $2 AND NOT dismissed "

func scanAsked(row pgx.Row) (a Asked, err error) {
	err = row.Scan(&a.Org, &a.Subject, &a.Count, &a.LastAt, &a.Unmet)
	return a, err
}

// Asked returns what an organisation's hosts asked for lately, less what was dismissed.
func (q Queries) Asked(ctx context.Context, org string, now time.Time) ([]Asked, error) {
	return collect(ctx, q, scanAsked, selectAsked, org, now.Add(-askedMemory))
}

// AskedAbout is [Queries.Asked] for some subjects, and for those that hold one of
// some parts.
func (q Queries) AskedAbout(ctx context.Context, org string, now time.Time, subjects, parts []string) ([]Asked, error) {
	if len(parts) == 0 {
		return collect(ctx, q, scanAsked, selectAsked+"AND subject = ANY($3)", org, now.Add(-askedMemory), subjects)
	}
	return collect(ctx, q, scanAsked, selectAsked+"AND (subject = ANY($3) OR EXISTS (SELECT FROM unnest($4::text[]) part WHERE strpos(subject, part) > 0))",
		org, now.Add(-askedMemory), subjects, parts)
}

// AskedSubjects returns every organisation's subjects that start with a prefix.
func (q Queries) AskedSubjects(ctx context.Context, prefix string) ([]string, error) {
	return collect(ctx, q, func(row pgx.Row) (subject string, err error) {
		err = row.Scan(&subject)
		return subject, err
	}, "SELECT DISTINCT subject FROM demand WHERE starts_with(subject, $1) ORDER BY subject", prefix)
}

// MoveAsked adds the counts of one subject to those of another, and deletes them.
// For an empty one it only deletes them.
func (t *Tx) MoveAsked(from, to string) {
	t.batch.Queue(`
		WITH old AS (DELETE FROM demand WHERE subject = $1 RETURNING *)
		INSERT INTO demand AS d (org, subject, count, last_at, unmet, dismissed) SELECT org, $2, count, last_at, unmet, dismissed FROM old WHERE $2 <> ''
		ON CONFLICT (org, subject) DO UPDATE
		SET count = d.count + excluded.count, last_at = greatest(d.last_at, excluded.last_at), dismissed = d.dismissed AND excluded.dismissed`, from, to)
}

// DismissAsked keeps subjects out of the queue for as long as hosts go on asking for
// them. It returns ErrNotFound if there is none of them.
func (t *Tx) DismissAsked(ctx context.Context, org string, subjects []string) error {
	return notFound(t.db.QueryRow(ctx, "UPDATE demand SET dismissed = true WHERE org = $1 AND subject = ANY($2) RETURNING org", org, subjects).Scan(&org))
}
