package api

import (
	"context"
	"net/http"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

// OfWebhook is the path parameters of one webhook.
type OfWebhook struct {
	InOrg
	ByID
}

func (s *server) routeWebhooks() {
	routeInOrg(s, create("/v1/orgs/{org}/webhooks", "addWebhook", "Send alerts to a URL"), s.registry.Alerts.AddWebhook)
	route(s, get("/v1/orgs/{org}/webhooks", "listWebhooks", "List webhooks"),
		func(ctx context.Context, actor access.Actor, in *InOrg) (v1.WebhookList, error) {
			return s.registry.Alerts.Webhooks(ctx, actor, in.Org)
		})
	route(s, operation(http.MethodDelete, "/v1/orgs/{org}/webhooks/{id}", "deleteWebhook", "Remove a webhook"),
		func(ctx context.Context, actor access.Actor, in *OfWebhook) (v1.Webhook, error) {
			return s.registry.Alerts.DeleteWebhook(ctx, actor, in.Org, in.ID)
		})
	route(s, post("/v1/orgs/{org}/webhooks/{id}/test", "testWebhook", "Queue a test message"),
		func(ctx context.Context, actor access.Actor, in *OfWebhook) (v1.Delivery, error) {
			return s.registry.Alerts.TestWebhook(ctx, actor, in.Org, in.ID)
		})
	type deliveries struct {
		OfWebhook
		Paging
	}
	route(s, get("/v1/orgs/{org}/webhooks/{id}/deliveries", "listDeliveries", "List what was sent, with every attempt"),
		func(ctx context.Context, actor access.Actor, in *deliveries) (v1.DeliveryList, error) {
			return s.registry.Alerts.Deliveries(ctx, actor, in.Org, in.ID, in.page())
		})
}
