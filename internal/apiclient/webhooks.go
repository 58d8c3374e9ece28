package apiclient

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	v1 "github.com/carded-mcp/carded/api/v1"
)

func webhookRoute(id string) string { return "/webhooks/" + url.PathEscape(id) }

// AddWebhook has the organisation's alerts sent to a URL.
func (o *OrgClient) AddWebhook(ctx context.Context, request v1.WebhookRequest) (v1.NewWebhook, error) {
	return callInOrg[v1.NewWebhook](ctx, o, post("/webhooks", request))
}

// Webhooks lists the organisation's webhooks.
func (o *OrgClient) Webhooks(ctx context.Context) (v1.WebhookList, error) {
	return callInOrg[v1.WebhookList](ctx, o, get("/webhooks", nil))
}

// DeleteWebhook removes a webhook.
func (o *OrgClient) DeleteWebhook(ctx context.Context, id string) (v1.Webhook, error) {
	return callInOrg[v1.Webhook](ctx, o, remove(webhookRoute(id), ""))
}

// TestWebhook queues a test message.
func (o *OrgClient) TestWebhook(ctx context.Context, id string) (v1.Delivery, error) {
	return callInOrg[v1.Delivery](ctx, o, Request{Method: http.MethodPost, Path: webhookRoute(id) + "/test"})
}

// Deliveries lists what was sent to a webhook, newest first.
func (o *OrgClient) Deliveries(ctx context.Context, webhookID string) iter.Seq2[v1.Delivery, error] {
	return list(ctx, o.Client, o.inOrg, get(webhookRoute(webhookID)+"/deliveries", nil),
		func(page v1.DeliveryList) ([]v1.Delivery, string) { return page.Deliveries, page.NextCursor })
}
