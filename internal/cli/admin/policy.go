package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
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
		return remote.GetInOrg[v1.PolicyVersion](ctx, &c.Flags, "/policy", nil)
	}
	versions, err := policies(ctx, &c.Flags)
	if err != nil {
		return v1.PolicyVersion{}, err
	}
	i := slices.IndexFunc(versions, func(v v1.PolicyVersion) bool { return v.Version == c.Number })
	if i < 0 {
		return v1.PolicyVersion{}, errors.New("there is no such version; `carded policy history` lists them")
	}
	return versions[i], nil
}

type policySetCmd struct {
	File     string `arg:"" help:"A policy in YAML or JSON."`
	Note     string `help:"Why, for the record."`
	Replaces *int   `placeholder:"VERSION" help:"Refuse unless this version is still the one in force."`
	remote.Flags
}

func (c *policySetCmd) Run(ctx context.Context, out *terminal.Printer) error {
	request := apiclient.Request{Method: http.MethodPut, Path: "/policy", Query: url.Values{"note": {c.Note}}}
	if c.Replaces != nil {
		request.Query.Set("replaces", strconv.Itoa(*c.Replaces))
	}
	version, err := sendPolicy[v1.PolicyVersion](ctx, &c.Flags, out, c.File, request)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, version, func() { out.Linef("Version %d of the policy is in force.", version.Version) })
}

type policyDryRunCmd struct {
	File string `arg:"" help:"A policy in YAML or JSON."`
	remote.Flags
}

func (c *policyDryRunCmd) Run(ctx context.Context, out *terminal.Printer) error {
	run, err := sendPolicy[v1.DryRun](ctx, &c.Flags, out, c.File, apiclient.Request{Method: http.MethodPost, Path: "/policy/dry-run"})
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, run, func() {
		for _, change := range run.Changes {
			out.Linef("%s -> %s  %s (%s)  %s", change.From, change.To, change.Name, change.ServerID, change.Locator)
			present.Reasons(out, "  ", change.Reasons)
		}
		if unlisted := run.Changed - len(run.Changes); unlisted > 0 {
			out.Linef("and %d more", unlisted)
		}
		out.Linef("%s would change, among %s.", terminal.Count(run.Changed, "decision"), terminal.Count(run.Servers, "server"))
		if run.Monitor {
			out.Linef("The draft only monitors: these are the decisions once it is enforced.")
		}
	})
}

type policyHistoryCmd struct{ remote.Flags }

func (c *policyHistoryCmd) Run(ctx context.Context, out *terminal.Printer) error {
	versions, err := policies(ctx, &c.Flags)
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

func policies(ctx context.Context, f *remote.Flags) (versions []v1.PolicyVersion, err error) {
	err = remote.PagesInOrg(ctx, f, "/policy/versions", url.Values{}, func(page v1.PolicyList) string {
		versions = append(versions, page.Policies...)
		return page.NextCursor
	})
	return versions, err
}

// sendPolicy makes a request with a file as its body. It prints the mistakes that
// the registry finds as a compiler would, so that an editor can jump to them.
func sendPolicy[Out any](ctx context.Context, f *remote.Flags, out *terminal.Printer, file string, request apiclient.Request) (result Out, err error) {
	request.Body, err = textfile.Read(file, policy.MaxBytes)
	if err != nil {
		return result, err
	}
	request.Header = http.Header{"Content-Type": {"application/yaml"}}
	result, err = remote.CallInOrg[Out](ctx, f, request)
	refusal, ok := errors.AsType[*apiclient.Error](err)
	if !ok || refusal.Status != http.StatusBadRequest || len(refusal.Errors) == 0 {
		return result, err
	}
	for _, mistake := range refusal.Errors {
		out.Warnf("%s: %s", placeInFile(file, mistake.Location), mistake.Message)
	}
	return result, terminal.ExitStatus(terminal.ExitError)
}

// placeInFile rewrites a [policy.Mistake.Place] as FILE:line:column: path.
func placeInFile(file, place string) string {
	var line, column int
	if _, err := fmt.Sscanf(place, "line %d, column %d", &line, &column); err == nil {
		file = fmt.Sprintf("%s:%d:%d", file, line, column)
		_, place, _ = strings.Cut(place, ": ")
	}
	return strings.TrimSuffix(file+": "+place, ": ")
}
