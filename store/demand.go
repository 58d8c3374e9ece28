package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Demand is how often an organisation's hosts asked for something in vain.
type Demand struct {
	Org string
	// Subject is a server's id, or the description of something unknown.
	Subject string
	Count   int64
	LastAt  time.Time
}

const (
	// maxDemandRows bounds what one organisation's hosts can make us keep. Past it
	// the least wanted are forgotten.
	maxDemandRows = 5000
	// demandMemory is how long demand is kept after the last question.
	demandMemory = 30 * 24 * time.Hour
)

// AddDemand adds to the counts. They must be in a fixed order, so that replicas
// cannot deadlock.
func (t *Tx) AddDemand(all []Demand, now time.Time) {
	for i, d := range all {
		t.batch.Queue(`
			INSERT INTO demand AS d (org, subject, count, last_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (org, subject) DO UPDATE SET count = d.count + $3, last_at = greatest(d.last_at, $4)`, d.Org, d.Subject, d.Count, d.LastAt)
		if i == len(all)-1 || all[i+1].Org != d.Org {
			t.batch.Queue(`
				DELETE FROM demand WHERE (org, subject) IN (
					SELECT org, subject FROM demand WHERE org = $1 AND (last_at < $2 OR subject IN (
						SELECT subject FROM demand WHERE org = $1 ORDER BY count DESC, last_at DESC OFFSET $3))
					FOR UPDATE SKIP LOCKED)`, d.Org, now.Add(-demandMemory), maxDemandRows)
		}
	}
}

// Demand returns what an organisation's hosts asked for, less what was dismissed.
func (q Queries) Demand(ctx context.Context, org string) ([]Demand, error) {
	return collect(ctx, q, func(row pgx.Row) (d Demand, err error) {
		err = row.Scan(&d.Org, &d.Subject, &d.Count, &d.LastAt)
		return d, err
	}, "SELECT org, subject, count, last_at FROM demand WHERE org = $1 AND NOT dismissed", org)
}

// DismissDemand keeps a subject out of the queue for as long as hosts go on
// asking for it.
func (t *Tx) DismissDemand(ctx context.Context, org, subject string) error {
	return notFound(t.db.QueryRow(ctx, "UPDATE demand SET dismissed = true WHERE org = $1 AND subject = $2 RETURNING org", org, subject).Scan(&org))
}
