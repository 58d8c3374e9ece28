package api

import (
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

func (s *server) routeProbes() {
	type listCandidates struct {
		InOrg
		Server string `query:"server" maxLength:"2048" doc:"A server's id, name or package URL. Its candidate is listed even if it has been probed."`
	}
	route(s, get("/v1/orgs/{org}/probes", "listProbeCandidates", "List the candidates that wait for a probe"),
		func(ctx context.Context, actor access.Actor, in *listCandidates) (v1.ProbeCandidateList, error) {
			return s.registry.Packages.ProbeCandidates(ctx, actor, in.Org, in.Server)
		})
	routeInOrg(s, large(post("/v1/orgs/{org}/probes", "reportProbe", "Report what a candidate offers, or why it could not be run")), s.registry.Packages.ReportProbe)
	routeInOrg(s, post("/v1/orgs/{org}/probes/target", "findProbeTarget", "Find the release that adding a server would list, to probe it first"), s.registry.Packages.ProbeTarget)
}
