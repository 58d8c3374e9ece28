package api

import (
	"context"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/trust"
)

// OfServer is the path parameters of one server in one organisation.
type OfServer struct {
	InOrg
	ByID
}

func (s *server) routeReviews() {
	type queue struct {
		InOrg
		Paging
		Kind  string `query:"kind" enum:"grown,reported,held,new,wanted"`
		Brief bool   `query:"brief" doc:"Give each item's summary, and not its whole review."`
	}
	route(s, get("/v1/orgs/{org}/queue", "listQueue", "List what waits for review, most wanted first"),
		func(ctx context.Context, actor access.Actor, in *queue) (v1.Queue, error) {
			return s.registry.Reviews.Queue(ctx, actor, in.Org, v1.QueueFilter{Kind: v1.QueueKind(in.Kind), Brief: in.Brief}, in.page())
		})
	route(s, get("/v1/orgs/{org}/servers/{id}/review", "getReview", "Get all that an admin must see before ruling on a server"),
		func(ctx context.Context, actor access.Actor, in *OfServer) (v1.Review, error) {
			return s.registry.Reviews.Review(ctx, actor, in.Org, in.ID)
		})
	routeInOrg(s, large(create("/v1/orgs/{org}/servers", "addLocalServer", "Add a stdio server by package or command")), s.registry.Packages.Add)
	route(s, post("/v1/orgs/{org}/servers/{id}/check", "checkPackage", "Ask the index about a local server's package now"),
		func(ctx context.Context, actor access.Actor, in *OfServer) (v1.Server, error) {
			return s.registry.Packages.Check(ctx, actor, in.Org, in.ID)
		})

	routeInOrg(s, large(create("/v1/orgs/{org}/approvals", "approve", "Approve a server's current version")), s.registry.Reviews.Approve)
	routeInOrg(s, large(post("/v1/orgs/{org}/approvals/preview", "previewApproval", "Get the review of an approval on given terms, without giving it")), s.registry.Reviews.Preview)
	routeInOrg(s, large(post("/v1/orgs/{org}/approvals/bulk", "approveAll", "Approve several servers, each on its own")),
		func(ctx context.Context, actor access.Actor, org string, body v1.BulkApprovalRequest) (v1.BulkApprovalResult, error) {
			results, err := s.registry.Reviews.ApproveAll(ctx, actor, org, body.Approvals)
			return v1.BulkApprovalResult{Results: results}, err
		})
	routeInOrg(s, large(create("/v1/orgs/{org}/rejections", "reject", "Turn a version or reported facts down")), s.registry.Reviews.Reject)
	routeInOrg(s, post("/v1/orgs/{org}/dismissals", "dismiss", "Take something unknown that hosts want out of the queue"),
		func(ctx context.Context, actor access.Actor, org string, body v1.DismissalRequest) (trust.Locator, error) {
			return body.Locator, s.registry.Reviews.Dismiss(ctx, actor, org, body)
		})

	type withdraw struct {
		OfServer
		Body v1.WithdrawalRequest
	}
	route(s, post("/v1/orgs/{org}/servers/{id}/approval/withdraw", "withdrawApproval", "Take an approval back"),
		func(ctx context.Context, actor access.Actor, in *withdraw) (v1.RulingResult, error) {
			return s.registry.Reviews.Withdraw(ctx, actor, in.Org, in.ID, in.Body)
		})
	type retire struct {
		OfServer
		Body v1.RetirementRequest
	}
	route(s, create("/v1/orgs/{org}/servers/{id}/retirements", "retire", "End the approval of one release, now or at a date"),
		func(ctx context.Context, actor access.Actor, in *retire) (v1.RulingResult, error) {
			return s.registry.Reviews.Retire(ctx, actor, in.Org, in.ID, in.Body)
		})
	routeInOrg(s, post("/v1/orgs/{org}/wanted", "listWanted", "List a package that hosts want, and get the review that would allow them"), s.registry.Wanted.List)

	type approvalAt struct {
		OfServer
		At time.Time `query:"at" doc:"By default now."`
	}
	route(s, get("/v1/orgs/{org}/servers/{id}/approval", "getApproval", "Get the approval that was in force at a time"),
		func(ctx context.Context, actor access.Actor, in *approvalAt) (trust.Ruling, error) {
			return s.registry.Reviews.ApprovalAt(ctx, actor, in.Org, in.ID, in.At)
		})
	type approvals struct {
		InOrg
		Paging
		ServerID string `query:"server_id"`
	}
	route(s, get("/v1/orgs/{org}/approvals", "listApprovals", "List approvals, rejections and withdrawals, newest first"),
		func(ctx context.Context, actor access.Actor, in *approvals) (v1.RulingList, error) {
			return s.registry.Reviews.Rulings(ctx, actor, in.Org, in.ServerID, in.page())
		})
}
