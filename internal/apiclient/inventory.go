package apiclient

import (
	"context"
	"io"
	"iter"
	"net/url"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// ReportSightings tells the inventory what ran on this device, or is configured there.
func (o *OrgClient) ReportSightings(ctx context.Context, report v1.SightingReport) (v1.SightingReceipt, error) {
	return callInOrg[v1.SightingReceipt](ctx, o, idempotent(post("/sightings", report)))
}

// Inventory lists the organisation's sightings.
func (o *OrgClient) Inventory(ctx context.Context, filter v1.InventoryFilter) iter.Seq2[v1.Sighting, error] {
	return list(ctx, o.Client, o.inOrg, get("/inventory", inventoryQuery(filter)),
		func(page v1.SightingList) ([]v1.Sighting, string) { return page.Sightings, page.NextCursor })
}

// ExportInventory opens the same as CSV. The caller closes it. An export that breaks off
// ends in an error other than [io.EOF].
func (o *OrgClient) ExportInventory(ctx context.Context, filter v1.InventoryFilter) (io.ReadCloser, error) {
	return o.stream(ctx, o.inOrg, get("/inventory.csv", inventoryQuery(filter)))
}

func inventoryQuery(f v1.InventoryFilter) url.Values {
	return url.Values{
		"server": {f.Server}, "release": {f.Release}, "person": {f.Person}, "device": {f.Device}, "host": {f.Host},
		"guarded": {f.Guarded}, "state": {string(f.State)}, "since": {timeParameter(f.Since)},
	}
}

// BriefExposure returns the counts of [OrgClient.Exposure], with only its first devices.
func (o *OrgClient) BriefExposure(ctx context.Context, revocationID string, devices int) (v1.Exposure, error) {
	return callInOrg[v1.Exposure](ctx, o, get(exposureRoute(revocationID), url.Values{"limit": {strconv.Itoa(devices)}}))
}

func exposureRoute(revocationID string) string {
	return "/revocations/" + url.PathEscape(revocationID) + "/devices"
}

// Exposure returns all devices that had what a revocation reaches, with the counts of the last page.
func (o *OrgClient) Exposure(ctx context.Context, revocationID string) (exposure v1.Exposure, err error) {
	devices, err := Collect(list(ctx, o.Client, o.inOrg, get(exposureRoute(revocationID), nil),
		func(page v1.Exposure) ([]v1.ExposedDevice, string) {
			exposure = page
			return page.Devices, page.NextCursor
		}))
	exposure.Devices = devices
	return exposure, err
}
