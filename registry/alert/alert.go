// Package alert tells an organisation's webhooks what has happened.
package alert

import (
	"context"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/riverqueue/river"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/internal/meter"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Alerts manages webhooks, and queues and delivers their messages.
type Alerts struct {
	store *store.Store
	view  *view.View
	gate  *access.Gate
	jobs  *river.Client[pgx.Tx]
	// transport is the crawler's, which dials only the addresses that it may.
	transport http.RoundTripper
	attempts  map[string]prometheus.Counter
}

// New returns alerts that are delivered once [Alerts.AddWorkers] has been called.
func New(db *store.Store, v *view.View, gate *access.Gate, jobs *river.Client[pgx.Tx], transport http.RoundTripper, metrics promauto.Factory) *Alerts {
	attempts := meter.Counters(metrics, "carded_webhook_attempts_total", "Attempts to deliver an alert, by outcome.", "outcome", "ok", "failed")
	return &Alerts{db, v, gate, jobs, transport, attempts}
}

// Announce queues a message for each webhook that takes the event, in one
// organisation or in all. It is sent if and only if the transaction commits.
func (a *Alerts) Announce(ctx context.Context, tx *store.Tx, org, event string, alert v1.Alert) error {
	return a.AnnounceEach(ctx, tx, org, event, func(string) *v1.Alert { return &alert })
}

// AnnounceEach is [Alerts.Announce] with a message of its own for each organisation, or none.
func (a *Alerts) AnnounceEach(ctx context.Context, tx *store.Tx, org, event string, alertFor func(org string) *v1.Alert) error {
	hooks, err := tx.Subscribers(ctx, org, event)
	for i := 0; i < len(hooks) && err == nil; i++ {
		if alert := alertFor(hooks[i].Org); alert != nil {
			_, err = a.queueDelivery(ctx, tx, hooks[i], event, *alert)
		}
	}
	return err
}

func (a *Alerts) queueDelivery(ctx context.Context, tx *store.Tx, hook store.Webhook, event string, alert v1.Alert) (store.Delivery, error) {
	alert.Org = hook.Org
	delivery := store.Delivery{ID: ids.New("msg"), WebhookID: hook.ID, Event: event, CreatedAt: a.view.Now(), Status: store.DeliveryPending}
	var err error
	if hook.Format == v1.FormatSlack {
		delivery.Payload, err = jsonout.Marshal(slackMessage{Text: slackText(alert)})
	} else {
		delivery.Payload, err = jsonout.Marshal(standardMessage{event, delivery.CreatedAt.UTC(), alert})
	}
	if err != nil {
		return delivery, err
	}
	tx.AddDelivery(delivery)
	_, err = a.jobs.InsertTx(ctx, tx.Pgx(), deliveryJob{delivery.ID}, &river.InsertOpts{Queue: queueAlerts, MaxAttempts: maxDeliveryAttempts})
	return delivery, err
}

// standardMessage is the payload that Standard Webhooks recommends.
type standardMessage struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      v1.Alert  `json:"data"`
}
