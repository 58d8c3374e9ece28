package reviewer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Approve is `carded approve`.
type Approve struct {
	reviewedFlags
	termFlags
	wantedFlags
	PinSigner bool   `help:"Also put its signer into the policy, so that its harmless releases need no person."`
	Note      string `help:"Why, for the record."`
	remote.Flags
}

// Help is the detail in the command's --help.
func (*Approve) Help() string {
	return "Unless a flag says what you reviewed, each server is shown and you are asked. The terms of its previous approval are carried over unless a flag changes them.\n\n" +
		"In place of servers, name one wanted item as the queue gives it: its package URL, or -- and its launch. It is listed, shown and approved in one step."
}

// Run carries out the command.
func (c *Approve) Run(ctx context.Context, out *terminal.Printer) error {
	switch item, err := c.wanted(ctx); {
	case err != nil:
		return err
	case item != nil:
		return c.approveWanted(ctx, out, *item)
	case c.wantedFlags != wantedFlags{}:
		return errors.New("--release and --name are for a package that `carded queue` shows as wanted")
	}
	return c.settle(ctx, &c.Flags, out, func(review v1.Review) (v1.RulingResult, error) { return c.approve(ctx, out, review) })
}

func (c *Approve) approve(ctx context.Context, out *terminal.Printer, review v1.Review) (result v1.RulingResult, err error) {
	request := c.request(review)
	request.Terms, request.Note = c.edit(request.Terms), c.Note
	switch {
	case c.asks():
		err = c.ask(ctx, out, review, request)
	case c.From != "" && c.Expires.After > 0:
		request.ExpiresAt, err = c.expiryForFile(ctx, request.Reviewed)
	}
	if err != nil {
		return result, err
	}
	if result, err = c.Client().Approve(ctx, request); err != nil || !c.PinSigner {
		return result, err
	}
	return c.pinSigner(ctx, request, result)
}

// pinSigner follows an approval. It comes second, or the policy might approve first.
func (c *Approve) pinSigner(ctx context.Context, request v1.ApprovalRequest, approved v1.RulingResult) (v1.RulingResult, error) {
	pinned, err := c.Client().PinSigner(ctx, v1.SignerPin{ServerID: request.ServerID, Digest: request.Digest})
	if err != nil {
		return approved, fmt.Errorf("the approval is recorded, but no signer was pinned: %w", err)
	}
	// The same approval again records nothing, and says what hosts get under the new policy.
	now, err := c.Client().Approve(ctx, request)
	now.Repeated, now.Remarks = approved.Repeated, slices.Concat(approved.Remarks, []string{pinned.Message})
	return now, err
}

// ask shows the review of the very request that a yes would send.
func (c *Approve) ask(ctx context.Context, out *terminal.Printer, review v1.Review, request v1.ApprovalRequest) (err error) {
	if c.editsTerms() || c.choosesFacts() {
		if review, err = c.Client().Preview(ctx, request); err != nil {
			return err
		}
	}
	drawReview(out.Dialogue(), review)
	return confirm(ctx, out, "Approve this?")
}

// clockSlack is how far our clock, and the time that a long run takes, may put an expiry
// off from the duration that was asked for.
const clockSlack = 10 * time.Minute

// expiryForFile returns the time that --expires DURATION stands for. A second run must
// send the same time as the first, or the registry would take it for another approval.
// So if the file's review has been ruled on since, for that long, it is that approval's
// time. Such a request can record nothing: it is either a repeat or a conflict.
func (c *Approve) expiryForFile(ctx context.Context, saved v1.Reviewed) (time.Time, error) {
	current, err := c.Client().Review(ctx, saved.ServerID)
	if err != nil {
		return time.Time{}, err
	}
	last, wanted := current.Server.Approval, c.Expires.After
	if last != nil && current.Reviewed.LastRuling != saved.LastRuling && (last.ExpiresAt.Sub(last.At)-wanted).Abs() <= min(clockSlack, wanted/2) {
		return last.ExpiresAt, nil
	}
	return c.Expires.At, nil
}
