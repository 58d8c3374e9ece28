package reviewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

var errDeclined = errors.New("you declined")

// A verdict is a recorded approval, rejection or withdrawal, with where that
// leaves the server.
type verdict struct {
	trust.Ruling
	Name     string         `json:"name"`
	Decision trust.Verdict  `json:"decision,omitempty"`
	Reasons  []trust.Reason `json:"reasons,omitempty"`
	// Remarks say what the admin might not expect, such as terms that were carried over.
	Remarks []string `json:"remarks,omitempty"`
}

// recordVerdict posts a verdict, and looks at what came of it.
func recordVerdict[Request any](ctx context.Context, f *remote.Flags, path string, request Request, remarks ...string) (verdict, error) {
	approval, err := postInOrg[trust.Ruling](ctx, f, path, request)
	if err != nil {
		return verdict{}, err
	}
	v := verdict{Ruling: approval, Remarks: remarks}
	after, err := fetchReview(ctx, f, approval.ServerID)
	if err != nil {
		v.Remarks = append(v.Remarks, fmt.Sprintf("It is recorded, but the server's decision cannot be read: %v.", err))
		return v, nil
	}
	v.Name, v.Decision, v.Reasons = after.Server.Name, after.Server.Decision, after.Server.Reasons
	if n := len(after.Reported); n > 0 {
		v.Remarks = append(v.Remarks, fmt.Sprintf("Still to review: %s. See `carded show %s`.", terminal.Count(n, "reported fact"), approval.ServerID))
	}
	return v, nil
}

// coverage remarks on the reported facts that a verdict is bound to.
func coverage(seen v1.Reviewed) []string {
	if len(seen.Reported) == 0 {
		return nil
	}
	return []string{"This includes " + terminal.Count(len(seen.Reported), "reported fact") + "."}
}

func printVerdict(p *terminal.Printer, v verdict) {
	name := cmp.Or(v.Name, v.ServerID)
	switch v.Outcome {
	case trust.Approved:
		p.Linef("Approved %s at %s for %s: %s.", name, v.Digest.Short(), v.Org, present.JoinTerms(v.Terms))
	case trust.Rejected:
		p.Linef("Rejected %s at %s for %s. What was approved before stays approved.", name, v.Digest.Short(), v.Org)
	case trust.Withdrawn:
		p.Linef("Withdrew the approval of %s for %s.", name, v.Org)
	}
	p.Lines("  ", v.Remarks)
	if v.Outcome == trust.Approved && v.Decision != "" && v.Decision != trust.Allow {
		p.Linef("  It is still not allowed. The decision is %s:", v.Decision)
		present.Reasons(p, "    ", v.Reasons)
	}
}

// verdictResult is the outcome for one server of several.
type verdictResult struct {
	ServerID string   `json:"server_id"`
	Verdict  *verdict `json:"approval,omitempty"`
	Error    string   `json:"error,omitempty"`
}

// settle gives a verdict on each server on its own, so that one which has changed
// since it was shown holds up no other. The exit status is that of the worst outcome.
func (f *seenFlags) settle(ctx context.Context, client *remote.Flags, out *terminal.Printer, give func(candidate) (verdict, error)) error {
	candidates, err := f.candidates(ctx, client, out)
	if err != nil {
		return err
	}
	var results []verdictResult
	var status terminal.ExitStatus
	for _, c := range candidates {
		v, err := give(c)
		if stop, stopped := errors.AsType[terminal.ExitStatus](err); stopped {
			status = max(status, stop)
			break
		}
		switch {
		case err == nil:
			results = append(results, verdictResult{ServerID: c.Server.ID, Verdict: &v})
			if !client.JSON {
				printVerdict(out, v)
			}
			continue
		case errors.Is(err, errDeclined):
			status = max(status, terminal.ExitNo)
		default:
			status = terminal.ExitError
			out.Warnf("carded: %s (%s): %v", c.Server.Name, c.Server.ID, err)
		}
		results = append(results, verdictResult{ServerID: c.Server.ID, Error: err.Error()})
		if ctx.Err() != nil {
			break
		}
	}
	if err := f.summarize(out, client.JSONFlag, results); err != nil || status == 0 {
		return err
	}
	return status
}

func (f *seenFlags) summarize(out *terminal.Printer, format terminal.JSONFlag, results []verdictResult) error {
	if f.single() {
		if !format.JSON || len(results) == 0 || results[0].Verdict == nil {
			return nil
		}
		return out.JSON(results[0].Verdict)
	}
	list := struct {
		Results []verdictResult `json:"results"`
	}{results}
	return out.Result(format, list, func() {
		done := 0
		for _, result := range results {
			if result.Verdict != nil {
				done++
			}
		}
		out.Linef("Done for %d of %s.", done, terminal.Count(len(results), "server"))
	})
}
