package api

import (
	"context"
	"net/http"

	"github.com/carded-mcp/carded/registry"
)

// OfWebhook is the path parameters of one webhook.
type OfWebhook struct {
	InOrg
	ByID
}

func (s *server) routeWebhooks() {
	routeInOrg(s, create("/v1/orgs/{org}/webhooks", "addWebhook", "Send alerts to a URL"), s.registry.AddWebhook)
	route(s, get("/v1/orgs/{org}/webhooks", "listWebhooks", "List webhooks"),
		func(ctx context.Context, actor registry.Actor, in *InOrg) (registry.WebhookList, error) {
			return s.registry.Webhooks(ctx, actor, in.Org)
		})
	route(s, operation(http.MethodDelete, "/v1/orgs/{org}/webhooks/{id}", "deleteWebhook", "Remove a webhook"),
		func(ctx context.Context, actor registry.Actor, in *OfWebhook) (registry.Webhook, error) {
			return s.registry.DeleteWebhook(ctx, actor, in.Org, in.ID)
		})
	route(s, post("/v1/orgs/{org}/webhooks/{id}/test", "testWebhook", "Queue a test message"),
		func(ctx context.Context, actor registry.Actor, in *OfWebhook) (registry.Delivery, error) {
			return s.registry.TestWebhook(ctx, actor, in.Org, in.ID)
		})
	type deliveries struct {
		OfWebhook
		Paging
	}
	route(s, get("/v1/orgs/{org}/webhooks/{id}/deliveries", "listDeliveries", "List what was sent, with every attempt"),
		func(ctx context.Context, actor registry.Actor, in *deliveries) (registry.DeliveryList, error) {
			return s.registry.Deliveries(ctx, actor, in.Org, in.ID, in.page())
		})
}
