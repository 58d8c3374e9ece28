package apiclient

import (
	"context"
	"net/url"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

// ProbeCandidates lists the candidates that wait for a probe or, if a server is named, its own.
func (o *OrgClient) ProbeCandidates(ctx context.Context, server string) ([]v1.ProbeCandidate, error) {
	list, err := callInOrg[v1.ProbeCandidateList](ctx, o, get("/probes", url.Values{"server": {server}}))
	return list.Candidates, err
}

// ReportProbe sends a report, and returns what the registry made of it.
func (o *OrgClient) ReportProbe(ctx context.Context, report v1.ProbeReport) (trust.Probe, error) {
	return callInOrg[trust.Probe](ctx, o, post("/probes", report))
}

// ProbeTarget returns the release that a request would list. It adds nothing.
func (o *OrgClient) ProbeTarget(ctx context.Context, request v1.LocalServerRequest) (v1.ProbeTarget, error) {
	return callInOrg[v1.ProbeTarget](ctx, o, idempotent(post("/probes/target", request)))
}
