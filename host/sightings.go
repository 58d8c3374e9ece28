package host

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// ReportSightings tells the inventory what ran on this device, or is configured there.
// A registry without an inventory answers with the status 404.
func (c *Client) ReportSightings(ctx context.Context, report v1.SightingReport) (v1.SightingReceipt, error) {
	receipt, err := c.api.ReportSightings(ctx, report)
	return receipt, classify(err)
}
