package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/csvout"
	"github.com/carded-mcp/carded/registry/access"
)

func (s *server) routeInventory() {
	inventory := s.registry.Inventory
	routeInOrg(s, post("/v1/orgs/{org}/sightings", "reportSightings", "Say what ran on this device, or is configured there"), inventory.Record)

	type list struct {
		InOrg
		v1.InventoryFilter
		Paging
	}
	route(s, get("/v1/orgs/{org}/inventory", "listInventory", "List which device saw which release in which host"),
		func(ctx context.Context, actor access.Actor, in *list) (v1.SightingList, error) {
			return inventory.List(ctx, actor, in.Org, in.InventoryFilter, in.page())
		})
	type export struct {
		InOrg
		v1.InventoryFilter
	}
	routeResponse(s, get("/v1/orgs/{org}/inventory.csv", "exportInventory", "Export all of that as CSV"),
		func(ctx context.Context, actor access.Actor, in *export) (*huma.StreamResponse, error) {
			write, err := inventory.CSV(ctx, actor, in.Org, in.InventoryFilter)
			return download(csvout.ContentType, write), err
		})
	route(s, get("/v1/orgs/{org}/coverage", "coverage", "Count what is guarded, and what is not"),
		func(ctx context.Context, actor access.Actor, in *InOrg) (v1.Coverage, error) {
			return inventory.Coverage(ctx, actor, in.Org)
		})
	type exposure struct {
		InOrg
		ByID
		Outcome v1.Outcome `query:"outcome" enum:"unguarded,not_heard_from,stopped_since,cut_off,removed,stopped_before"`
		Paging
	}
	route(s, get("/v1/orgs/{org}/revocations/{id}/devices", "listExposure", "List the devices that ran what a revocation reaches"),
		func(ctx context.Context, actor access.Actor, in *exposure) (v1.Exposure, error) {
			return inventory.Exposure(ctx, actor, in.Org, in.ID, in.Outcome, in.page())
		})
}
