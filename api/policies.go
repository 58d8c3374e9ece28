package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/policies"
	"github.com/carded-mcp/carded/trust/policy"
)

// takesPolicy gives an operation a body that is a policy's text, whatever its
// content type says.
func takesPolicy(op huma.Operation) huma.Operation {
	text := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	op.RequestBody = &huma.RequestBody{Description: "A policy in YAML or JSON.", Content: map[string]*huma.MediaType{"application/yaml": text}}
	op.MaxBodyBytes, op.SkipValidateBody = 2*policy.MaxBytes, true
	return op
}

func (s *server) routePolicies() {
	type set struct {
		InOrg
		Note     string `query:"note" doc:"Why, for the audit trail."`
		Replaces int    `query:"replaces" default:"-1" minimum:"-1" doc:"Refuse unless this is still the current version. Before the first policy that is 0."`
		RawBody  []byte `contentType:"application/yaml"`
	}
	route(s, takesPolicy(operation(http.MethodPut, "/v1/orgs/{org}/policy", "setPolicy", "Put a policy in force")),
		func(ctx context.Context, actor access.Actor, in *set) (v1.PolicyVersion, error) {
			change := policies.Change{Text: in.RawBody, Note: in.Note}
			if in.Replaces >= 0 {
				change.Replaces = &in.Replaces
			}
			return s.registry.Policies.Set(ctx, actor, in.Org, change)
		})

	type draft struct {
		InOrg
		All     bool   `query:"all" doc:"List every change, and not only the first 1000."`
		RawBody []byte `contentType:"application/yaml"`
	}
	route(s, takesPolicy(post("/v1/orgs/{org}/policy/dry-run", "dryRunPolicy", "See which decisions a draft would change")),
		func(ctx context.Context, actor access.Actor, in *draft) (v1.DryRun, error) {
			return s.registry.Policies.DryRun(ctx, actor, in.Org, in.RawBody, in.All)
		})

	type pin struct {
		InOrg
		Body v1.SignerPin
	}
	route(s, post("/v1/orgs/{org}/policy/signers", "pinSigner", "Put a server's signer into the policy"),
		func(ctx context.Context, actor access.Actor, in *pin) (v1.PinnedSigner, error) {
			return s.registry.Policies.PinSigner(ctx, actor, in.Org, in.Body)
		})

	route(s, get("/v1/orgs/{org}/policy", "getPolicy", "Get the policy in force"),
		func(ctx context.Context, actor access.Actor, in *InOrg) (v1.PolicyVersion, error) {
			return s.registry.Policies.Current(ctx, actor, in.Org)
		})

	type versions struct {
		InOrg
		Paging
	}
	route(s, get("/v1/orgs/{org}/policy/versions", "listPolicies", "List every policy that was in force, newest first"),
		func(ctx context.Context, actor access.Actor, in *versions) (v1.PolicyList, error) {
			return s.registry.Policies.List(ctx, actor, in.Org, in.page())
		})
}
