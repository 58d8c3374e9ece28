package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/carded-mcp/carded/registry"
)

func webhooks(r *request) error { return r.showWebhooks(http.StatusOK, nil, "") }

func (r *request) showWebhooks(status int, made *registry.NewWebhook, alert string) error {
	list, err := r.Registry.Webhooks(r.ctx, r.actor, r.org)
	if err != nil {
		return err
	}
	return r.showWith(status, webhooksPage(r, list.Webhooks, made, alert))
}

func addWebhook(r *request) error {
	request := registry.WebhookRequest{URL: r.field("url"), Format: r.field("format"), Events: r.form()["event"]}
	if len(request.Events) == 0 {
		return r.showWebhooks(http.StatusBadRequest, nil, "tick at least one event")
	}
	made, err := r.Registry.AddWebhook(r.ctx, r.actor, r.org, request)
	if refusal, ok := mistake(err); ok {
		return r.showWebhooks(refusal.Kind.HTTPStatus(), nil, refusal.Message)
	} else if err != nil {
		return err
	}
	return r.showWebhooks(http.StatusOK, &made, "")
}

var eventWords = map[string]string{
	registry.EventServerGrew: "An approved server grows", registry.EventSignatureInvalid: "A signature turns invalid", registry.EventRevoked: "Something is revoked",
}

func (r *request) webhook() (registry.Webhook, error) {
	list, err := r.Registry.Webhooks(r.ctx, r.actor, r.org)
	if i := slices.IndexFunc(list.Webhooks, func(w registry.Webhook) bool { return w.ID == r.id() }); i >= 0 {
		return list.Webhooks[i], nil
	}
	return registry.Webhook{}, cmp.Or(err, error(errGone))
}

func deliveries(r *request) error {
	hook, err := r.webhook()
	if err != nil {
		return err
	}
	list, err := r.Registry.Deliveries(r.ctx, r.actor, r.org, hook.ID, r.page())
	if err != nil {
		return err
	}
	return r.show(deliveriesPage(r, hook, list))
}

var deliveryTones = map[string]tone{"delivered": good, "pending": caution, "failed": bad}

func testWebhook(r *request) error {
	if _, err := r.Registry.TestWebhook(r.ctx, r.actor, r.org, r.id()); err != nil {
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
			Title: "Delete the webhook to " + hook.Site + "?", Consequence: "No more alerts go there. Those still on their way are dropped, with its delivery log.",
			Button: "Delete the webhook", Back: r.at("/webhooks"),
		})
	}
	if _, err := r.Registry.DeleteWebhook(r.ctx, r.actor, r.org, hook.ID); err != nil {
		return err
	}
	return r.done("/webhooks", "webhook-deleted")
}
