package apiclient

import (
	"context"
	"iter"
	"net/url"
	"strconv"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

// Queue returns all that waits for review, most wanted first.
func (o *OrgClient) Queue(ctx context.Context, filter v1.QueueFilter) (queue v1.Queue, err error) {
	query := url.Values{"kind": {string(filter.Kind)}, "brief": {strconv.FormatBool(filter.Brief)}}
	queue.Items, err = Collect(list(ctx, o.Client, o.inOrg, get("/queue", query), func(page v1.Queue) ([]v1.Review, string) {
		queue.Counts = page.Counts
		return page.Items, page.NextCursor
	}))
	return queue, err
}

// Review returns all that an admin must see before ruling on a server.
func (o *OrgClient) Review(ctx context.Context, serverID string) (v1.Review, error) {
	return callInOrg[v1.Review](ctx, o, get(serverRoute(serverID)+"/review", nil))
}

// Preview returns the review of exactly the approval that a request asks for.
func (o *OrgClient) Preview(ctx context.Context, request v1.ApprovalRequest) (v1.Review, error) {
	return callInOrg[v1.Review](ctx, o, idempotent(post("/approvals/preview", request)))
}

// Approve approves what was reviewed.
func (o *OrgClient) Approve(ctx context.Context, request v1.ApprovalRequest) (v1.RulingResult, error) {
	return callInOrg[v1.RulingResult](ctx, o, ruling("/approvals", request, request.Reviewed))
}

// Reject turns down what was reviewed.
func (o *OrgClient) Reject(ctx context.Context, request v1.RejectionRequest) (v1.RulingResult, error) {
	return callInOrg[v1.RulingResult](ctx, o, ruling("/rejections", request, request.Reviewed))
}

// ruling may be sent again only if it names the ruling before it. Otherwise the second
// could undo one that came in between.
func ruling[Body any](route string, body Body, reviewed v1.Reviewed) Request {
	if reviewed.LastRuling == "" {
		return post(route, body)
	}
	return idempotent(post(route, body))
}

// WithdrawApproval takes the approval of a server back.
func (o *OrgClient) WithdrawApproval(ctx context.Context, serverID string, request v1.WithdrawalRequest) (v1.RulingResult, error) {
	return callInOrg[v1.RulingResult](ctx, o, post(serverRoute(serverID)+"/approval/withdraw", request))
}

// Retire ends the approval of one of a server's releases.
func (o *OrgClient) Retire(ctx context.Context, serverID string, request v1.RetirementRequest) (v1.RulingResult, error) {
	return callInOrg[v1.RulingResult](ctx, o, post(serverRoute(serverID)+"/retirements", request))
}

// ListWanted lists a package that hosts want, and returns the review of the approval
// that would allow them.
func (o *OrgClient) ListWanted(ctx context.Context, request v1.WantedRequest) (v1.Review, error) {
	return callInOrg[v1.Review](ctx, o, idempotent(post("/wanted", request)))
}

// Dismiss takes something unknown that hosts want out of the queue.
func (o *OrgClient) Dismiss(ctx context.Context, request v1.DismissalRequest) (trust.Locator, error) {
	return callInOrg[trust.Locator](ctx, o, post("/dismissals", request))
}

// Rulings lists approvals, rejections and withdrawals, newest first: of one server
// or, with no id, of all.
func (o *OrgClient) Rulings(ctx context.Context, serverID string) iter.Seq2[trust.Ruling, error] {
	return list(ctx, o.Client, o.inOrg, get("/approvals", url.Values{"server_id": {serverID}}),
		func(page v1.RulingList) ([]trust.Ruling, string) { return page.Rulings, page.NextCursor })
}

// ApprovalAt returns the approval of a server that was in force at a time.
func (o *OrgClient) ApprovalAt(ctx context.Context, serverID string, at time.Time) (trust.Ruling, error) {
	return callInOrg[trust.Ruling](ctx, o, get(serverRoute(serverID)+"/approval", url.Values{"at": {timeParameter(at)}}))
}
