package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
)

// Webhook is where an organisation's alerts go.
type Webhook struct {
	ID  string `json:"id"`
	Org string `json:"org"`
	// URL is a secret, since a chat service's needs no other. Site is its host.
	URL       string    `json:"-"`
	Site      string    `json:"site"`
	Format    string    `json:"format"`
	Events    []string  `json:"events"`
	Secret    string    `json:"-"`
	CreatedAt time.Time `json:"created_at"`
}

const selectWebhooks = "SELECT id, org, url, site, format, events, secret, created_at FROM webhooks "

func scanWebhook(row pgx.Row) (w Webhook, err error) {
	err = row.Scan(&w.ID, &w.Org, &w.URL, &w.Site, &w.Format, &w.Events, &w.Secret, &w.CreatedAt)
	return w, notFound(err)
}

// AddWebhook stores a webhook.
func (t *Tx) AddWebhook(w Webhook) {
	t.batch.Queue("INSERT INTO webhooks VALUES ($1, $2, $3, $4, $5, $6, $7, $8)", w.ID, w.Org, w.URL, w.Site, w.Format, w.Events, w.Secret, w.CreatedAt)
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

// Subscribers returns the webhooks that take an event, of one organisation or,
// for "", of all. None of them can be deleted until the commit.
func (t *Tx) Subscribers(ctx context.Context, org, event string) ([]Webhook, error) {
	return collect(ctx, t.Queries, scanWebhook, selectWebhooks+"WHERE $1 IN (org, '') AND $2 = ANY(events) FOR KEY SHARE", org, event)
}

// Delivery is one alert on its way to one webhook.
type Delivery struct {
	ID        string          `json:"id"`
	WebhookID string          `json:"webhook_id"`
	Event     string          `json:"event"`
	Payload   json.RawMessage `json:"payload"`
	CreatedAt time.Time       `json:"created_at"`
	Status    string          `json:"status" enum:"pending,delivered,failed"`
	Attempts  []Attempt       `json:"attempts"`
}

// The statuses of a delivery.
const (
	DeliveryPending   = "pending"
	DeliveryDelivered = "delivered"
	DeliveryFailed    = "failed"
)

// Attempt is one try at a delivery.
type Attempt struct {
	At time.Time `json:"at"`
	// Status is the receiver's HTTP status, if it answered.
	Status int    `json:"status,omitzero"`
	Error  string `json:"error,omitempty"`
}

// keptDeliveries is how many of a webhook's finished deliveries are kept.
const keptDeliveries = 1000

const selectDeliveries = "SELECT id, webhook_id, event, payload, created_at, status, attempts FROM deliveries "

func scanDelivery(row pgx.Row) (d Delivery, err error) {
	err = row.Scan(&d.ID, &d.WebhookID, &d.Event, (*[]byte)(&d.Payload), &d.CreatedAt, &d.Status, jsonOf(&d.Attempts))
	return d, notFound(err)
}

// AddDelivery stores a pending delivery.
func (t *Tx) AddDelivery(d Delivery) {
	t.batch.Queue("INSERT INTO deliveries (id, webhook_id, event, payload, created_at, status) VALUES ($1, $2, $3, $4, $5, $6)",
		d.ID, d.WebhookID, d.Event, []byte(d.Payload), d.CreatedAt, d.Status)
}

// UpdateDelivery stores a delivery's status and attempts, and forgets the
// webhook's oldest finished ones.
func (t *Tx) UpdateDelivery(d Delivery) {
	t.batch.Queue("UPDATE deliveries SET status = $2, attempts = $3 WHERE id = $1", d.ID, d.Status, jsonOf(&d.Attempts))
	t.batch.Queue(`
		DELETE FROM deliveries WHERE id IN (
			SELECT id FROM deliveries WHERE webhook_id = $1 AND status <> 'pending'
			AND position <= (SELECT position FROM deliveries WHERE webhook_id = $1 ORDER BY position DESC OFFSET $2 LIMIT 1)
			FOR UPDATE SKIP LOCKED)`, d.WebhookID, keptDeliveries)
}

// Delivery returns one delivery.
func (q Queries) Delivery(ctx context.Context, id string) (Delivery, error) {
	return scanDelivery(q.db.QueryRow(ctx, selectDeliveries+"WHERE id = $1", id))
}

// Deliveries returns a webhook's deliveries before the one with an id, newest first.
func (q Queries) Deliveries(ctx context.Context, webhookID, before string, limit int) ([]Delivery, error) {
	return collect(ctx, q, scanDelivery, selectDeliveries+`
		WHERE webhook_id = $1 AND ($2 = '' OR position < (SELECT position FROM deliveries WHERE id = $2))
		ORDER BY position DESC LIMIT $3`, webhookID, before, limit)
}
