package api

import (
	"context"
	"time"

	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

// BulkApprovalRequest approves several servers, each as it was shown.
type BulkApprovalRequest struct {
	Approvals []registry.ApprovalRequest `json:"approvals"`
}

// BulkApprovalResult has an outcome for each approval, in order.
type BulkApprovalResult struct {
	Results []registry.ApprovalResult `json:"results"`
}

// Note says why something is done.
type Note struct {
	Note string `json:"note"`
}

// OfServer is the path parameters of one server in one organisation.
type OfServer struct {
	InOrg
	ByID
}

func (s *server) routeReviews() {
	type queue struct {
		InOrg
		Paging
		Kind string `query:"kind" enum:"grown,reported,held,new,wanted"`
	}
	route(s, get("/v1/orgs/{org}/queue", "listQueue", "List what waits for review, most wanted first"),
		func(ctx context.Context, actor registry.Actor, in *queue) (registry.Queue, error) {
			return s.registry.Queue(ctx, actor, in.Org, registry.QueueKind(in.Kind), in.page())
		})
	route(s, get("/v1/orgs/{org}/servers/{id}/review", "getReview", "Get a server with all that an approval is bound to"),
		func(ctx context.Context, actor registry.Actor, in *OfServer) (registry.QueueItem, error) {
			return s.registry.Review(ctx, actor, in.Org, in.ID)
		})
	routeInOrg(s, large(create("/v1/orgs/{org}/servers", "addLocalServer", "Add a stdio server by package or command")), s.registry.AddLocalServer)

	routeInOrg(s, large(create("/v1/orgs/{org}/approvals", "approve", "Approve a server's current version")), s.registry.Approve)
	routeInOrg(s, large(post("/v1/orgs/{org}/approvals/bulk", "approveAll", "Approve several servers, each on its own")),
		func(ctx context.Context, actor registry.Actor, org string, body BulkApprovalRequest) (BulkApprovalResult, error) {
			results, err := s.registry.ApproveAll(ctx, actor, org, body.Approvals)
			return BulkApprovalResult{results}, err
		})
	routeInOrg(s, large(create("/v1/orgs/{org}/rejections", "reject", "Turn a version or reported facts down")), s.registry.Reject)
	routeInOrg(s, post("/v1/orgs/{org}/dismissals", "dismiss", "Take something unknown that hosts want out of the queue"),
		func(ctx context.Context, actor registry.Actor, org string, body registry.DismissalRequest) (trust.Way, error) {
			return body.Way, s.registry.Dismiss(ctx, actor, org, body)
		})

	type withdraw struct {
		OfServer
		Body Note
	}
	route(s, post("/v1/orgs/{org}/servers/{id}/approval/withdraw", "withdrawApproval", "Take an approval back"),
		func(ctx context.Context, actor registry.Actor, in *withdraw) (trust.Approval, error) {
			return s.registry.WithdrawApproval(ctx, actor, in.Org, in.ID, in.Body.Note)
		})
	type approvalAt struct {
		OfServer
		At time.Time `query:"at" doc:"By default now."`
	}
	route(s, get("/v1/orgs/{org}/servers/{id}/approval", "getApproval", "Get the approval that was in force at a time"),
		func(ctx context.Context, actor registry.Actor, in *approvalAt) (trust.Approval, error) {
			return s.registry.ApprovalAt(ctx, actor, in.Org, in.ID, in.At)
		})
	type approvals struct {
		InOrg
		Paging
		ServerID string `query:"server_id"`
	}
	route(s, get("/v1/orgs/{org}/approvals", "listApprovals", "List approvals, rejections and withdrawals, newest first"),
		func(ctx context.Context, actor registry.Actor, in *approvals) (registry.ApprovalList, error) {
			return s.registry.Approvals(ctx, actor, in.Org, in.ServerID, in.page())
		})
}
