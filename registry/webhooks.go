package registry

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
)

// Webhook is where an organisation's alerts go.
type Webhook = store.Webhook

// Delivery is one alert on its way to one webhook.
type Delivery = store.Delivery

// The formats of a webhook's messages. Both are signed as Standard Webhooks are.
const (
	FormatStandard = "standard"
	FormatSlack    = "slack"
)

// maxWebhooks bounds the deliveries that one change can cause in an organisation.
const maxWebhooks = 20

// WebhookRequest describes a webhook to add.
type WebhookRequest struct {
	URL    string   `json:"url"`
	Format string   `json:"format,omitempty" enum:"standard,slack" doc:"By default standard."`
	Events []string `json:"events,omitempty" enum:"server.grew,signature.invalid,revocation.added" doc:"By default all."`
}

// NewWebhook is a webhook with its signing secret, which is shown only this once.
type NewWebhook struct {
	Webhook
	Secret string `json:"secret"`
}

// AddWebhook sends an organisation's alerts to a URL from now on.
func (r *Registry) AddWebhook(ctx context.Context, actor Actor, org string, request WebhookRequest) (NewWebhook, error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return NewWebhook{}, err
	}
	key := make([]byte, 32)
	rand.Read(key)
	hook := Webhook{
		ID: newID("whk"), Org: org, URL: strings.TrimSpace(request.URL), Format: cmp.Or(request.Format, FormatStandard), Events: request.Events,
		Secret: "whsec_" + base64.StdEncoding.EncodeToString(key), CreatedAt: r.now(),
	}
	if len(hook.Events) == 0 {
		hook.Events = Events
	}
	target, err := crawler.ParseOrigin(hook.URL)
	hook.Site = target.Site()
	switch {
	case err != nil:
		return NewWebhook{}, invalid(err)
	case !strings.Contains(hook.URL, "://") || checkNote("url", hook.URL, true) != nil || target.Scheme != "https" && !target.IsMachine():
		return NewWebhook{}, errorf(Invalid, "the URL must start with https://")
	case hook.Format != FormatStandard && hook.Format != FormatSlack:
		return NewWebhook{}, errorf(Invalid, "format must be standard or slack")
	case slices.ContainsFunc(hook.Events, func(event string) bool { return !slices.Contains(Events, event) }):
		return NewWebhook{}, errorf(Invalid, "events must be among %s", strings.Join(Events, ", "))
	}
	return NewWebhook{hook, hook.Secret}, r.store.Write(ctx, func(tx *store.Tx) error {
		if existing, err := tx.LockWebhooks(ctx, org); err != nil || len(existing) >= maxWebhooks {
			return cmp.Or(err, errorf(Conflict, "an organisation may have at most %d webhooks", maxWebhooks))
		}
		tx.AddWebhook(hook)
		return record(r, tx, actor, act{org: org, action: "webhook.added", subject: hook.ID}, hook)
	})
}

// WebhookList holds webhooks, oldest first.
type WebhookList struct {
	Webhooks []Webhook `json:"webhooks"`
}

// Webhooks lists an organisation's webhooks.
func (r *Registry) Webhooks(ctx context.Context, actor Actor, org string) (list WebhookList, err error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return list, err
	}
	list.Webhooks, err = r.store.Webhooks(ctx, org)
	return list, err
}

func webhookAmong(hooks []Webhook, id string) (Webhook, error) {
	if i := slices.IndexFunc(hooks, func(w Webhook) bool { return w.ID == id }); i >= 0 {
		return hooks[i], nil
	}
	return Webhook{}, noSuch("webhook")
}

// withWebhook runs a transaction in which nobody else deletes the webhook.
func (r *Registry) withWebhook(ctx context.Context, actor Actor, org, id string, do func(*store.Tx, Webhook) error) error {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return err
	}
	return r.store.Write(ctx, func(tx *store.Tx) error {
		hooks, err := tx.LockWebhooks(ctx, org)
		if err != nil {
			return err
		}
		hook, err := webhookAmong(hooks, id)
		if err != nil {
			return err
		}
		return do(tx, hook)
	})
}

// DeleteWebhook removes a webhook, with what was still to be sent to it.
func (r *Registry) DeleteWebhook(ctx context.Context, actor Actor, org, id string) (deleted Webhook, err error) {
	err = r.withWebhook(ctx, actor, org, id, func(tx *store.Tx, hook Webhook) error {
		deleted = hook
		tx.DeleteWebhook(id)
		return record(r, tx, actor, act{org: org, action: "webhook.deleted", subject: id}, hook)
	})
	return deleted, err
}

// TestWebhook queues a message that only shows that alerts get through.
func (r *Registry) TestWebhook(ctx context.Context, actor Actor, org, id string) (delivery Delivery, err error) {
	err = r.withWebhook(ctx, actor, org, id, func(tx *store.Tx, hook Webhook) (err error) {
		delivery, err = r.queueDelivery(ctx, tx, hook, eventTest, Alert{Message: "This is a test of the webhook."})
		return err
	})
	return delivery, err
}

// DeliveryList is a page of a webhook's deliveries, newest first.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries"`
	NextCursor string     `json:"next_cursor"`
}

// Deliveries lists what was sent to a webhook, with every attempt.
func (r *Registry) Deliveries(ctx context.Context, actor Actor, org, id string, page Page) (list DeliveryList, err error) {
	hooks, err := r.Webhooks(ctx, actor, org)
	if err != nil {
		return list, err
	}
	if _, err := webhookAmong(hooks.Webhooks, id); err != nil {
		return list, err
	}
	if err := page.checkCursor("msg"); err != nil {
		return list, err
	}
	deliveries, err := r.store.Deliveries(ctx, id, page.Cursor, page.size()+1)
	list.Deliveries, list.NextCursor = trim(deliveries, page, func(d Delivery) string { return d.ID })
	return list, err
}
