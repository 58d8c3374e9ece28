package alert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// maxWebhooks bounds the deliveries that one change can cause in an organisation.
const maxWebhooks = 20

// AddWebhook sends an organisation's alerts to a URL from now on.
func (a *Alerts) AddWebhook(ctx context.Context, actor access.Actor, org string, request v1.WebhookRequest) (v1.NewWebhook, error) {
	if err := cmp.Or(a.gate.EnterOrg(actor, access.Curate, org), failure.CheckName("name", request.Name, false)); err != nil {
		return v1.NewWebhook{}, err
	}
	key := make([]byte, 32)
	rand.Read(key)
	hook := store.Webhook{
		ID: ids.New("whk"), Org: org, Name: request.Name, URL: strings.TrimSpace(request.URL), Format: cmp.Or(request.Format, v1.FormatStandard), Events: request.Events,
		Secret: "whsec_" + base64.StdEncoding.EncodeToString(key), CreatedAt: a.view.Now(),
	}
	if len(hook.Events) == 0 {
		hook.Events = v1.Events
	}
	target, err := crawler.ParseOrigin(hook.URL)
	hook.Site = target.Site()
	switch {
	case err != nil:
		return v1.NewWebhook{}, failure.BadInput(err)
	case !strings.Contains(hook.URL, "://") || failure.CheckText("url", hook.URL, true) != nil || target.Scheme != "https" && !target.IsMachine():
		return v1.NewWebhook{}, failure.New(failure.Invalid, "the URL must start with https://")
	case hook.Format != v1.FormatStandard && hook.Format != v1.FormatSlack:
		return v1.NewWebhook{}, failure.New(failure.Invalid, "format must be standard or slack")
	case slices.ContainsFunc(hook.Events, func(event string) bool { return !slices.Contains(v1.Events, event) }):
		return v1.NewWebhook{}, failure.New(failure.Invalid, "events must be among %s", strings.Join(v1.Events, ", "))
	}
	return v1.NewWebhook{Webhook: webhookOf(hook), Secret: hook.Secret}, a.store.Write(ctx, func(tx *store.Tx) error {
		if existing, err := tx.LockWebhooks(ctx, org); err != nil || len(existing) >= maxWebhooks {
			return cmp.Or(err, failure.New(failure.Conflict, "an organisation may have at most %d webhooks", maxWebhooks))
		}
		tx.AddWebhook(hook)
		return trail.Record(tx, a.view.Now(), actor, trail.Act{Org: org, Action: "webhook.added", Subject: hook.ID}, webhookOf(hook))
	})
}

// Webhooks lists an organisation's webhooks.
func (a *Alerts) Webhooks(ctx context.Context, actor access.Actor, org string) (list v1.WebhookList, err error) {
	if err := a.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return list, err
	}
	hooks, err := a.store.Webhooks(ctx, org)
	if err != nil {
		return list, err
	}
	list.Webhooks = paging.Map(hooks, webhookOf)
	backlogs, err := a.store.WebhookBacklogs(ctx, org)
	for _, backlog := range backlogs {
		if i := slices.IndexFunc(hooks, func(w store.Webhook) bool { return w.ID == backlog.WebhookID }); i >= 0 {
			list.Webhooks[i].Waiting, list.Webhooks[i].NextTryAt = backlog.Waiting, backlog.NextTryAt
		}
	}
	return list, err
}

func webhookAmong(hooks []store.Webhook, id string) (store.Webhook, error) {
	if i := slices.IndexFunc(hooks, func(w store.Webhook) bool { return w.ID == id }); i >= 0 {
		return hooks[i], nil
	}
	return store.Webhook{}, failure.NoSuch("webhook")
}

// withWebhook runs a transaction in which nobody else deletes the webhook.
func (a *Alerts) withWebhook(ctx context.Context, actor access.Actor, org, id string, do func(*store.Tx, store.Webhook) error) error {
	if err := a.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return err
	}
	return a.store.Write(ctx, func(tx *store.Tx) error {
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
func (a *Alerts) DeleteWebhook(ctx context.Context, actor access.Actor, org, id string) (deleted v1.Webhook, err error) {
	err = a.withWebhook(ctx, actor, org, id, func(tx *store.Tx, hook store.Webhook) error {
		deleted = webhookOf(hook)
		tx.DeleteWebhook(id)
		return trail.Record(tx, a.view.Now(), actor, trail.Act{Org: org, Action: "webhook.deleted", Subject: id}, deleted)
	})
	return deleted, err
}

// TestWebhook queues a message that only shows that alerts get through.
func (a *Alerts) TestWebhook(ctx context.Context, actor access.Actor, org, id string) (delivery v1.Delivery, err error) {
	err = a.withWebhook(ctx, actor, org, id, func(tx *store.Tx, hook store.Webhook) error {
		queued, err := a.queueDelivery(ctx, tx, hook, "webhook.test", v1.Alert{Message: "This is a test of the webhook."})
		delivery = deliveryOf(queued)
		return err
	})
	return delivery, err
}

// Deliveries lists what was sent to a webhook, with every attempt.
func (a *Alerts) Deliveries(ctx context.Context, actor access.Actor, org, id string, page paging.Page) (list v1.DeliveryList, err error) {
	hooks, err := a.Webhooks(ctx, actor, org)
	if err != nil {
		return list, err
	}
	if !slices.ContainsFunc(hooks.Webhooks, func(w v1.Webhook) bool { return w.ID == id }) {
		return list, failure.NoSuch("webhook")
	}
	if err := page.CheckCursor("msg"); err != nil {
		return list, err
	}
	deliveries, err := a.store.Deliveries(ctx, id, page.Cursor, page.Size()+1)
	list.Deliveries, list.NextCursor = paging.Trim(paging.Map(deliveries, deliveryOf), page, func(d v1.Delivery) string { return d.ID })
	if err != nil || actor.Role == v1.Operator {
		return list, err
	}
	list.Deliveries, err = a.withoutOthersSecrets(org, list.Deliveries)
	return list, err
}

// withoutOthersSecrets drops the messages that name a private target which the organisation
// may not know of. An earlier release sent those to all, and they are still stored.
func (a *Alerts) withoutOthersSecrets(org string, deliveries []v1.Delivery) ([]v1.Delivery, error) {
	err := a.view.Read(a.view.Now(), func(s *view.State) error {
		for _, r := range s.Catalog.Revocations(view.Everyone) {
			if r.IsSecretFrom(org) {
				deliveries = slices.DeleteFunc(deliveries, func(d v1.Delivery) bool {
					return d.Event == v1.EventRevoked && bytes.Contains(d.Payload, []byte(r.String()+" "))
				})
			}
		}
		return nil
	})
	return deliveries, err
}

// webhookOf leaves out the URL and the secret.
func webhookOf(row store.Webhook) v1.Webhook {
	hook := v1.Webhook{
		ID: row.ID, Org: row.Org, Name: row.Name, Site: row.Site, Format: row.Format, Events: row.Events, CreatedAt: row.CreatedAt,
		State: v1.WebhookUntried, DeliveredAt: row.DeliveredAt, FailingSince: row.FailingSince, Problem: row.Problem,
	}
	switch {
	case row.Gone:
		hook.State = v1.WebhookGone
	case row.Problem != "":
		hook.State = v1.WebhookFailing
	case !row.DeliveredAt.IsZero():
		hook.State = v1.WebhookWorking
	}
	return hook
}

func deliveryOf(row store.Delivery) v1.Delivery {
	return v1.Delivery{
		ID: row.ID, WebhookID: row.WebhookID, Event: row.Event, Payload: row.Payload, CreatedAt: row.CreatedAt, Status: row.Status,
		Attempts: paging.Map(row.Attempts, func(a store.Attempt) v1.Attempt { return v1.Attempt(a) }),
	}
}
