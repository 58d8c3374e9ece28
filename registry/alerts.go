package registry

import (
	"context"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// The events that a webhook can take.
const (
	EventServerGrew       = "server.grew"
	EventSignatureInvalid = "signature.invalid"
	EventRevoked          = "revocation.added"

	eventTest = "webhook.test"
)

// Events are all of them.
var Events = []string{EventServerGrew, EventSignatureInvalid, EventRevoked}

// Alert is the data of a webhook's message.
type Alert struct {
	Org     string `json:"org"`
	Message string `json:"message"`

	ServerID string           `json:"server_id,omitempty"`
	Name     string           `json:"name,omitempty"`
	Digest   card.Fingerprint `json:"digest,omitzero"`
	// Changes are the first expanding ones, and MoreChanges counts the rest.
	Changes     card.Changes `json:"changes,omitempty"`
	MoreChanges int          `json:"more_changes,omitzero"`

	Revocation *trust.Revocation `json:"revocation,omitempty"`
}

// maxAlertChanges keeps a message within what receivers and chat services take.
const maxAlertChanges = 20

func alertAbout(server *trust.Server, message string) Alert {
	return Alert{Message: message, ServerID: server.ID, Name: server.Name, Digest: server.Digest}
}

// announceInvalidSignature alerts an organisation once for each version, however
// often its signature fails and recovers.
func (r *Registry) announceInvalidSignature(ctx context.Context, tx *store.Tx, server *trust.Server, consent *trust.Consent) error {
	if isNew, err := tx.NoteInvalidSignature(ctx, consent.ID, server.Digest); err != nil || !isNew {
		return err
	}
	message := fmt.Sprintf("The signature of %s has turned invalid: %s", card.Quote(server.Name), card.Printable(server.Signature.Problem))
	return r.alert(ctx, tx, consent.Org, EventSignatureInvalid, alertAbout(server, message))
}

// alert queues a message for each webhook that takes the event, in one
// organisation or in all. It is sent if and only if the transaction commits.
func (r *Registry) alert(ctx context.Context, tx *store.Tx, org, event string, alert Alert) error {
	hooks, err := tx.Subscribers(ctx, org, event)
	for i := 0; i < len(hooks) && err == nil; i++ {
		_, err = r.queueDelivery(ctx, tx, hooks[i], event, alert)
	}
	return err
}

func (r *Registry) queueDelivery(ctx context.Context, tx *store.Tx, hook Webhook, event string, alert Alert) (Delivery, error) {
	alert.Org = hook.Org
	delivery := Delivery{ID: newID("msg"), WebhookID: hook.ID, Event: event, CreatedAt: r.now(), Status: store.DeliveryPending}
	var err error
	if hook.Format == FormatSlack {
		delivery.Payload, err = marshal(slackMessage{Text: alert.slackText()})
	} else {
		delivery.Payload, err = marshal(standardMessage{event, delivery.CreatedAt.UTC(), alert})
	}
	if err != nil {
		return delivery, err
	}
	tx.AddDelivery(delivery)
	_, err = r.jobs.InsertTx(ctx, tx.Pgx(), deliveryJob{delivery.ID}, &river.InsertOpts{Queue: queueAlerts, MaxAttempts: maxDeliveryAttempts})
	return delivery, err
}

// standardMessage is the payload that Standard Webhooks recommends.
type standardMessage struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Alert     `json:"data"`
}
