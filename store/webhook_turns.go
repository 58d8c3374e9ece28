package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// All times here are by the database's clock, which the replicas share.

// TakeTurn returns how long a delivery must wait. If that is zero it may be sent now, and no other
// to its webhook may for the gap. With a gap, those that were never tried go in their order.
func (s *Store) TakeTurn(ctx context.Context, d Delivery, gap time.Duration) (wait time.Duration, err error) {
	err = s.Write(ctx, func(tx *Tx) error {
		// One that is a minute overdue has lost its job, and holds up no other.
		err := tx.db.QueryRow(ctx, `
			SELECT greatest(not_before - clock_timestamp(), '0') + $3::interval * (
				SELECT count(*) FROM deliveries
				WHERE $3::interval > '0' AND webhook_id = $1 AND status = 'pending' AND attempts IS NULL AND next_try_at > now() - interval '1 minute'
					AND position < (SELECT position FROM deliveries WHERE id = $2))
			FROM webhooks WHERE id = $1 FOR NO KEY UPDATE`, d.WebhookID, d.ID, gap).Scan(&wait)
		if wait > 0 {
			tx.SetNextTry(d.ID, wait)
		} else {
			tx.PauseWebhook(d.WebhookID, gap)
		}
		return notFound(err)
	})
	return wait, err
}

// SetNextTry notes when a delivery's job runs again.
func (t *Tx) SetNextTry(deliveryID string, in time.Duration) {
	t.batch.Queue("UPDATE deliveries SET next_try_at = clock_timestamp() + $2::interval WHERE id = $1", deliveryID, in)
}

// PauseWebhook holds back all of a webhook's messages for a time. It shortens no pause.
func (t *Tx) PauseWebhook(id string, pause time.Duration) {
	t.batch.Queue("UPDATE webhooks SET not_before = greatest(not_before, clock_timestamp() + $2::interval) WHERE id = $1", id, pause)
}

// NoteDelivered records that a webhook's receiver took a message.
func (t *Tx) NoteDelivered(id string) {
	t.batch.Queue("UPDATE webhooks SET delivered_at = now(), failing_since = NULL, problem = '', gone = false WHERE id = $1", id)
}

// NoteFailure records that it did not. If it is gone, what waits for it is given up.
func (t *Tx) NoteFailure(id, problem string, gone bool) {
	t.batch.Queue("UPDATE webhooks SET failing_since = coalesce(failing_since, now()), problem = $2, gone = gone OR $3 WHERE id = $1", id, problem, gone)
	if gone {
		t.batch.Queue("UPDATE deliveries SET status = 'failed' WHERE webhook_id = $1 AND status = 'pending'", id)
	}
}

// WebhookBacklog is what waits for one webhook.
type WebhookBacklog struct {
	WebhookID string
	Waiting   int
	NextTryAt time.Time
}

// WebhookBacklogs returns those of an organisation's webhooks that have one.
func (q Queries) WebhookBacklogs(ctx context.Context, org string) ([]WebhookBacklog, error) {
	return collect(ctx, q, func(row pgx.Row) (b WebhookBacklog, err error) {
		err = row.Scan(&b.WebhookID, &b.Waiting, &b.NextTryAt)
		return b, err
	}, `
		SELECT w.id, count(*), greatest(min(d.next_try_at), w.not_before, now())
		FROM webhooks w JOIN deliveries d ON d.webhook_id = w.id AND d.status = 'pending' WHERE w.org = $1 GROUP BY w.id`, org)
}
