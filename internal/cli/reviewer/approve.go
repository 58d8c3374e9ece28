package reviewer

import (
	"context"
	"net/url"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

type Approve struct {
	seenFlags
	termFlags
	Note string `help:"Why, for the record."`
	remote.Flags
}

// Help is the detail in the command's --help.
func (*Approve) Help() string {
	return "Unless a flag says what you reviewed, each server is shown and you are asked. The terms of its previous approval are carried over unless a flag changes them."
}

func (c *Approve) Run(ctx context.Context, out *terminal.Printer) error {
	return c.settle(ctx, &c.Flags, out, func(server candidate) (verdict, error) {
		draft, err := draftApproval(ctx, &c.Flags, server, c.termFlags)
		if err != nil {
			return verdict{}, err
		}
		if err := c.confirm(ctx, out, server, "Approve this?", draft.preview()...); err != nil {
			return verdict{}, err
		}
		draft.request.Note = c.Note
		return approve(ctx, &c.Flags, draft)
	})
}

// An approvalDraft is an approval that is yet to be given.
type approvalDraft struct {
	request v1.ApprovalRequest
	remarks []string
}

func (d approvalDraft) preview() []string {
	return append([]string{"An approval would be for " + present.JoinTerms(d.request.Terms) + "."}, d.remarks...)
}

func draftApproval(ctx context.Context, f *remote.Flags, c candidate, flags termFlags) (approvalDraft, error) {
	previous, err := previousApproval(ctx, f, c.Server)
	terms, remarks := flags.terms(previous, c.toolNames(), time.Now())
	return approvalDraft{v1.ApprovalRequest{Reviewed: c.seen, Terms: terms}, append(coverage(c.seen), remarks...)}, err
}

func approve(ctx context.Context, f *remote.Flags, draft approvalDraft) (verdict, error) {
	return recordVerdict(ctx, f, "/approvals", draft.request, draft.remarks...)
}

// previousApproval returns the approval whose terms carry over, or the zero one.
// Of a withdrawn approval that is only its choice of tools, which can only narrow.
func previousApproval(ctx context.Context, f *remote.Flags, server *v1.Server) (trust.Ruling, error) {
	if server.Approval != nil {
		return *server.Approval, nil
	}
	history, err := listApprovals(ctx, f, url.Values{"server_id": {server.ID}})
	if i := slices.IndexFunc(history, func(a trust.Ruling) bool { return a.Outcome == trust.Approved }); i >= 0 {
		return trust.Ruling{Terms: trust.Terms{Tools: history[i].Tools}}, err
	}
	return trust.Ruling{}, err
}

// toolNames returns the sorted names of the tools that an approval can choose from.
func (c candidate) toolNames() []string {
	names := present.ToolNames(slices.Concat(c.Server.Tools, c.ReviewedTools))
	for _, fact := range c.covered() {
		if fact.Kind == card.KindTool {
			names = append(names, fact.Key)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
