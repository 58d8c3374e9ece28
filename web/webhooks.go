package web

import (
	"cmp"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
)

func webhooks(r *request) error {
	list, err := r.Registry.Alerts.Webhooks(r.ctx, r.actor, r.org)
	if err != nil {
		return err
	}
	return r.show(webhooksPage(r, list.Webhooks))
}

func addWebhook(r *request) error {
	request := v1.WebhookRequest{URL: r.field("url"), Name: r.field("name"), Format: r.field("format"), Events: r.form()["event"]}
	if len(request.Events) == 0 {
		return invalid("tick at least one event")
	}
	made, err := r.Registry.Alerts.AddWebhook(r.ctx, r.actor, r.org, request)
	if err != nil {
		return err
	}
	return r.showOutcome(secretBox("Here is the secret with which its messages are signed.", made.Secret))
}

var webhookTones = map[v1.WebhookState]tone{v1.WebhookUntried: plain, v1.WebhookWorking: good, v1.WebhookFailing: bad, v1.WebhookGone: bad}

var eventWords = map[string]string{
	v1.EventServerGrew: "An approved server grows", v1.EventSignatureInvalid: "A signature turns invalid", v1.EventRevoked: "Something is revoked",
	v1.EventCredentialFailed: "A credential fails", v1.EventReleaseCandidate: "A package has a new release", v1.EventAdvisory: "An approved release has an advisory",
}

func (r *request) webhook() (v1.Webhook, error) {
	list, err := r.Registry.Alerts.Webhooks(r.ctx, r.actor, r.org)
	if i := slices.IndexFunc(list.Webhooks, func(w v1.Webhook) bool { return w.ID == r.id() }); i >= 0 {
		return list.Webhooks[i], nil
	}
	return v1.Webhook{}, cmp.Or[error](err, errGone)
}

func deliveries(r *request) error {
	hook, err := r.webhook()
	if err != nil {
		return err
	}
	list, err := r.Registry.Alerts.Deliveries(r.ctx, r.actor, r.org, hook.ID, r.page())
	if err != nil {
		return err
	}
	return r.show(deliveriesPage(r, hook, list))
}

var deliveryTones = map[string]tone{"delivered": good, "pending": caution, "failed": bad}

func testWebhook(r *request) error {
	if _, err := r.Registry.Alerts.TestWebhook(r.ctx, r.actor, r.org, r.id()); err != nil {
		return err
	}
	return r.done("/webhooks/"+r.id(), "webhook-tested")
}

func deleteWebhook(r *request) error {
	hook, err := r.webhook()
	if err != nil {
		return err
	}
	if !r.confirmed() {
		return r.ask(question{
			Title: "Delete the webhook " + hook.Label() + "?", Consequence: "No more alerts go there. Those still on their way are dropped, with its delivery log.",
			Button: "Delete the webhook",
		})
	}
	if _, err := r.Registry.Alerts.DeleteWebhook(r.ctx, r.actor, r.org, hook.ID); err != nil {
		return err
	}
	return r.done("/webhooks", "webhook-deleted")
}
