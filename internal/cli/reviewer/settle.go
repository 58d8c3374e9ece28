package reviewer

import (
	"context"
	"errors"
	"fmt"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
)

var errDeclined = errors.New("you declined")

// A ruler gives a ruling on one review. It fails with [errDeclined] if the admin says
// no, and with a [terminal.ExitStatus] if they interrupt.
type ruler func(v1.Review) (v1.RulingResult, error)

// settle rules on each server on its own, so that one which has changed since its
// review holds up no other. The exit status is that of the worst outcome.
func (f *reviewedFlags) settle(ctx context.Context, registry *remote.Flags, out *terminal.Printer, rule ruler) error {
	reviews, err := f.reviews(ctx, registry, out)
	if err != nil {
		return err
	}
	var results []v1.ApprovalResult
	var status terminal.ExitStatus
	for _, review := range reviews {
		server := review.Server
		result, err := rule(review)
		if stop, stopped := errors.AsType[terminal.ExitStatus](err); stopped {
			status = max(status, stop)
			break
		}
		switch {
		case err == nil:
			results = append(results, v1.ApprovalResult{ServerID: server.ID, Approval: &result})
			if !registry.JSON {
				drawResult(out, result)
			}
			continue
		case errors.Is(err, errDeclined):
			status = max(status, terminal.ExitNo)
		default:
			status = terminal.ExitError
			out.Dialogue().Wrapf("", "carded: %s (%s): %v", server.Name, server.ID, registry.Advise(err))
		}
		results = append(results, v1.ApprovalResult{ServerID: server.ID, Error: err.Error()})
		if ctx.Err() != nil {
			break
		}
	}
	if err := f.summarize(out, registry.JSONFlag, results); err != nil || status == 0 {
		return err
	}
	return status
}

// confirm returns nil on a yes.
func confirm(ctx context.Context, out *terminal.Printer, question string) error {
	out.Warnf("")
	answer, err := out.Ask(ctx, question+" [y/N]")
	if err == nil && !terminal.IsYes(answer) {
		return errDeclined
	}
	return err
}

// summarize prints, for a command that names one server, only its result as JSON.
func (f *reviewedFlags) summarize(out *terminal.Printer, format terminal.JSONFlag, results []v1.ApprovalResult) error {
	if len(f.Servers) == 1 {
		if !format.JSON || len(results) == 0 || results[0].Approval == nil {
			return nil
		}
		return out.JSON(results[0].Approval)
	}
	return out.Result(format, v1.BulkApprovalResult{Results: results}, func() {
		var done, short int
		for _, result := range results {
			if result.Approval == nil {
				continue
			}
			done++
			if fallsShort(*result.Approval) {
				short++
			}
		}
		out.Linef("Done for %d of %s.%s", done, plural.Count(len(results), "server"), shortfall(short))
	})
}

// shortfall is what a summary adds about the approvals that did not allow every host.
func shortfall(approvals int) string {
	if approvals == 0 {
		return ""
	}
	return fmt.Sprintf(" For %s the approval is not enough, as said above.", plural.Count(approvals, "server"))
}
