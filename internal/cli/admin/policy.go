package admin

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust/policy"
)

// Policy is `carded policy`.
type Policy struct {
	Show    policyShowCmd    `cmd:"" help:"Print the policy in force, or an earlier one."`
	Set     policySetCmd     `cmd:"" help:"Check a policy and put it in force, for every server at once."`
	DryRun  policyDryRunCmd  `cmd:"" help:"Check a draft, and list the decisions that it would change."`
	History policyHistoryCmd `cmd:"" help:"List who changed the policy, when and why."`
}

type policyShowCmd struct {
	Number int `arg:"" optional:"" name:"version" help:"A version from the history."`
	remote.Flags
}

func (c *policyShowCmd) Run(ctx context.Context, out *terminal.Printer) error {
	version, err := c.version(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return out.JSON(version)
	}
	return out.Document(version.Text)
}

func (c *policyShowCmd) version(ctx context.Context) (v1.PolicyVersion, error) {
	if c.Number == 0 {
		return c.Client().Policy(ctx)
	}
	for version, err := range c.Client().Policies(ctx) {
		if err != nil || version.Version == c.Number {
			return version, err
		}
	}
	return v1.PolicyVersion{}, errors.New("there is no such version; `carded policy history` lists them")
}

type policySetCmd struct {
	File     string `arg:"" help:"A policy in YAML or JSON."`
	Note     string `help:"Why, for the record."`
	Replaces *int   `placeholder:"VERSION" help:"Refuse unless this version is still the one in force."`
	remote.Flags
}

func (c *policySetCmd) Run(ctx context.Context, out *terminal.Printer) error {
	text, err := textfile.Read(c.File, policy.MaxBytes)
	if err != nil {
		return err
	}
	version, err := c.Client().SetPolicy(ctx, text, c.Note, c.Replaces)
	if err != nil {
		return printMistakes(out, c.File, err)
	}
	return out.Result(c.JSONFlag, version, func() { out.Linef("Version %d of the policy is in force.", version.Version) })
}

type policyDryRunCmd struct {
	All  bool   `help:"List every change, and not only the first 1,000."`
	File string `arg:"" help:"A policy in YAML or JSON."`
	remote.Flags
}

func (c *policyDryRunCmd) Run(ctx context.Context, out *terminal.Printer) error {
	text, err := textfile.Read(c.File, policy.MaxBytes)
	if err != nil {
		return err
	}
	run, err := c.Client().DryRunPolicy(ctx, text, c.All)
	if err != nil {
		return printMistakes(out, c.File, err)
	}
	return out.Result(c.JSONFlag, run, func() {
		printChanges(out, run.DecisionChanges)
		out.Linef("%s would change, among %s.", plural.Count(run.Changed, "decision"), plural.Count(run.Servers, "server"))
		if change := run.ModeChange(); change != "" {
			out.Linef("%s", change)
		}
		if run.Monitor {
			out.Linef("")
			printChanges(out, run.IfEnforced)
			out.Linef("The draft only monitors. If both policies were enforced, %s would change.", plural.Count(run.IfEnforced.Changed, "decision"))
		}
	})
}

func printChanges(out *terminal.Printer, all v1.DecisionChanges) {
	for _, change := range all.Changes {
		out.Linef("%s -> %s  %s (%s)  %s", change.From, change.To, change.Name, change.ServerID, change.Locator)
		present.Reasons(out, "  ", change.Reasons)
	}
	if unlisted := all.Changed - len(all.Changes); unlisted > 0 {
		out.Linef("and %d more, which --all lists", unlisted)
	}
}

type policyHistoryCmd struct{ remote.Flags }

func (c *policyHistoryCmd) Run(ctx context.Context, out *terminal.Printer) error {
	versions, err := apiclient.Collect(c.Client().Policies(ctx))
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, v1.PolicyList{Policies: versions}, func() {
		rows := [][]string{{"VERSION", "WHEN", "BY", "NOTE"}}
		for _, v := range versions {
			rows = append(rows, []string{strconv.Itoa(v.Version), terminal.Timestamp(v.ChangedAt), v.ChangedBy, v.Note})
		}
		out.Listing(rows, "No policy was ever set.")
	})
}

// printMistakes prints the mistakes for which a policy was refused as a compiler would,
// so that an editor can jump to them. It returns any other error as it is.
func printMistakes(out *terminal.Printer, file string, err error) error {
	refusal, ok := errors.AsType[*apiclient.Error](err)
	if !ok || refusal.Status != http.StatusBadRequest || len(refusal.Errors) == 0 {
		return err
	}
	for _, detail := range refusal.Errors {
		var mistake policy.Mistake
		if json.Unmarshal(detail.Value, &mistake) != nil {
			mistake.Path = detail.Location
		}
		out.Warnf("%s: %s", placeInFile(file, mistake), detail.Message)
	}
	return terminal.ExitStatus(terminal.ExitError)
}

// placeInFile writes as much of FILE:line:column: path as is known.
func placeInFile(file string, mistake policy.Mistake) string {
	for _, number := range []int{mistake.Line, mistake.Column} {
		if number > 0 {
			file += ":" + strconv.Itoa(number)
		}
	}
	return strings.TrimSuffix(file+": "+mistake.Path, ": ")
}
