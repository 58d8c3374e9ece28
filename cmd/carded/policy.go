package main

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
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust/policy"
)

type policyCmd struct {
	Show    policyShowCmd    `cmd:"" help:"Print the policy in force, or an earlier one."`
	Set     policySetCmd     `cmd:"" help:"Check a policy and put it in force, for every server at once."`
	DryRun  policyDryRunCmd  `cmd:"" help:"Check a draft, and list the decisions that it would change."`
	History policyHistoryCmd `cmd:"" help:"List who changed the policy, when and why."`
}

type policyShowCmd struct {
	Number int `arg:"" optional:"" name:"version" help:"A version from the history."`
	clientFlags
}

func (c *policyShowCmd) Run(ctx context.Context, out *printer) error {
	version, err := c.version(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return out.json(version)
	}
	return out.document(version.Text)
}

func (c *policyShowCmd) version(ctx context.Context) (v1.PolicyVersion, error) {
	if c.Number == 0 {
		return getInOrg[v1.PolicyVersion](ctx, &c.clientFlags, "/policy", nil)
	}
	versions, err := c.policies(ctx)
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
	clientFlags
}

func (c *policySetCmd) Run(ctx context.Context, out *printer) error {
	request := apiclient.Request{Method: http.MethodPut, Path: "/policy", Query: url.Values{"note": {c.Note}}}
	if c.Replaces != nil {
		request.Query.Set("replaces", strconv.Itoa(*c.Replaces))
	}
	version, err := sendPolicy[v1.PolicyVersion](ctx, &c.clientFlags, out, c.File, request)
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, version, func() { out.linef("Version %d of the policy is in force.", version.Version) })
}

type policyDryRunCmd struct {
	File string `arg:"" help:"A policy in YAML or JSON."`
	clientFlags
}

func (c *policyDryRunCmd) Run(ctx context.Context, out *printer) error {
	run, err := sendPolicy[v1.DryRun](ctx, &c.clientFlags, out, c.File, apiclient.Request{Method: http.MethodPost, Path: "/policy/dry-run"})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, run, func() {
		for _, change := range run.Changes {
			out.linef("%s -> %s  %s (%s)  %s", change.From, change.To, change.Name, change.ServerID, change.Locator)
			out.reasons("  ", change.Reasons)
		}
		if unlisted := run.Changed - len(run.Changes); unlisted > 0 {
			out.linef("and %d more", unlisted)
		}
		out.linef("%s would change, among %s.", count(run.Changed, "decision"), count(run.Servers, "server"))
		if run.Monitor {
			out.linef("The draft only monitors: these are the decisions once it is enforced.")
		}
	})
}

type policyHistoryCmd struct{ clientFlags }

func (c *policyHistoryCmd) Run(ctx context.Context, out *printer) error {
	versions, err := c.policies(ctx)
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, v1.PolicyList{Policies: versions}, func() {
		rows := [][]string{{"VERSION", "WHEN", "BY", "NOTE"}}
		for _, v := range versions {
			rows = append(rows, []string{strconv.Itoa(v.Version), timestamp(v.ChangedAt), v.ChangedBy, v.Note})
		}
		out.listing(rows, "No policy was ever set.")
	})
}

func (f *clientFlags) policies(ctx context.Context) (versions []v1.PolicyVersion, err error) {
	err = pagesInOrg(ctx, f, "/policy/versions", url.Values{}, func(page v1.PolicyList) string {
		versions = append(versions, page.Policies...)
		return page.NextCursor
	})
	return versions, err
}

// sendPolicy makes a request with a file as its body. It prints the mistakes that
// the registry finds as a compiler would, so that an editor can jump to them.
func sendPolicy[Out any](ctx context.Context, f *clientFlags, out *printer, file string, request apiclient.Request) (result Out, err error) {
	if request.Body, err = textfile.Read(file, policy.MaxBytes); err != nil {
		return result, err
	}
	request.Header = http.Header{"Content-Type": {"application/yaml"}}
	result, err = callInOrg[Out](ctx, f, request)
	refusal, ok := errors.AsType[*apiclient.Error](err)
	if !ok || refusal.Status != http.StatusBadRequest || len(refusal.Errors) == 0 {
		return result, err
	}
	for _, mistake := range refusal.Errors {
		out.warnf("%s: %s", placeInFile(file, mistake.Location), mistake.Message)
	}
	return result, exitStatus(exitError)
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
