package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Delivery is one alert on its way to one webhook.
type Delivery struct {
	ID        string
	WebhookID string
	Event     string
	Payload   []byte
	CreatedAt time.Time
	Status    string
	Attempts  []Attempt
}

// The statuses of a delivery.
const (
	DeliveryPending   = "pending"
	DeliveryDelivered = "delivered"
	DeliveryFailed    = "failed"
)

// Attempt is one try at a delivery. It is stored as JSON.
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
	err = row.Scan(&d.ID, &d.WebhookID, &d.Event, &d.Payload, &d.CreatedAt, &d.Status, jsonOf(&d.Attempts))
	return d, notFound(err)
}

// AddDelivery stores a pending delivery.
func (t *Tx) AddDelivery(d Delivery) {
	t.batch.Queue("INSERT INTO deliveries (id, webhook_id, event, payload, created_at, status) VALUES ($1, $2, $3, $4, $5, $6)",
		d.ID, d.WebhookID, d.Event, d.Payload, d.CreatedAt, d.Status)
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
		WHERE webhook_id = $1 AND ($2 = '' OR position < (SELECT position FROM deliveries WHERE id = $2 AND webhook_id = $1))
		ORDER BY position DESC LIMIT $3`, webhookID, before, limit)
}
