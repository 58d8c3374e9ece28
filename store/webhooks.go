package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Webhook is where an organisation's alerts go.
type Webhook struct {
	ID  string
	Org string
	// URL is a secret, since a chat service's needs no other. Site is its host.
	URL       string
	Site      string
	Format    string
	Events    []string
	Secret    string
	CreatedAt time.Time
	Name      string

	DeliveredAt time.Time
	// FailingSince and Problem are set while the last attempt has failed.
	FailingSince time.Time
	Problem      string
	// Gone means that the receiver wants no more.
	Gone bool
}

const selectWebhooks = "SELECT id, org, url, site, format, events, secret, created_at, name, delivered_at, failing_since, problem, gone FROM webhooks "

func scanWebhook(row pgx.Row) (w Webhook, err error) {
	err = row.Scan(&w.ID, &w.Org, &w.URL, &w.Site, &w.Format, &w.Events, &w.Secret, &w.CreatedAt, &w.Name,
		nullableTime{&w.DeliveredAt}, nullableTime{&w.FailingSince}, &w.Problem, &w.Gone)
	return w, notFound(err)
}

// AddWebhook stores a webhook.
func (t *Tx) AddWebhook(w Webhook) {
	t.batch.Queue("INSERT INTO webhooks VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)", w.ID, w.Org, w.URL, w.Site, w.Format, w.Events, w.Secret, w.CreatedAt, w.Name)
}

// DeleteWebhook removes a webhook with its deliveries.
func (t *Tx) DeleteWebhook(id string) { t.batch.Queue("DELETE FROM webhooks WHERE id = $1", id) }

// Webhook returns one webhook.
func (q Queries) Webhook(ctx context.Context, id string) (Webhook, error) {
	return scanWebhook(q.db.QueryRow(ctx, selectWebhooks+"WHERE id = $1", id))
}

// Webhooks returns an organisation's webhooks, oldest first.
func (q Queries) Webhooks(ctx context.Context, org string) ([]Webhook, error) {
	return collect(ctx, q, scanWebhook, selectWebhooks+"WHERE org = $1 ORDER BY created_at, id", org)
}

// LockWebhooks returns an organisation's webhooks, oldest first. Others who lock
// them wait for the commit.
func (t *Tx) LockWebhooks(ctx context.Context, org string) ([]Webhook, error) {
	if _, err := t.db.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtextextended('webhooks ' || $1, 0))", org); err != nil {
		return nil, err
	}
	return t.Webhooks(ctx, org)
}

// Subscribers returns the webhooks that take an event, of one organisation or,
// for "", of all, less those that are gone. None of them can be deleted until the commit.
func (t *Tx) Subscribers(ctx context.Context, org, event string) ([]Webhook, error) {
	return collect(ctx, t.Queries, scanWebhook, selectWebhooks+"WHERE $1 IN (org, '') AND $2 = ANY(events) AND NOT gone FOR KEY SHARE", org, event)
}
