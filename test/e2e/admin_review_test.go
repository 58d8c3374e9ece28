package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

// reportTools tells the registry what a host saw at an endpoint.
func (in *instance) reportTools(t *testing.T, endpoint string, tools ...mcptest.Definition) {
	t.Helper()
	ctx, cancel := step(t)
	defer cancel()
	_, err := apiclient.Client{URL: in.URL, Token: in.token}.In(trust.DefaultOrg).Report(ctx, trust.HostReport{URL: endpoint, Tools: tools})
	noError(t, err)
}

// save runs a command with --json, and returns a file with its output.
func (c cli) save(t *testing.T, args ...string) string {
	t.Helper()
	return tempFile(t, "saved.json", []byte(c.run(t, exitOK, append(args, "--json")...).Stdout))
}

func (c cli) wantAllowedTools(t *testing.T, endpoint string, want ...string) {
	t.Helper()
	var got []string
	for _, tool := range c.wantDecision(t, endpoint, trust.Allow, trust.ReasonApproved).AllowedTools {
		got = append(got, tool.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the allowed tools %q, want %q", got, want)
	}
}

// offer gives the server these tools, and has it crawled.
func (p *publisher) offer(t *testing.T, c cli, names ...string) v1.Server {
	t.Helper()
	p.card.Tools = nil
	for _, name := range names {
		p.card.Tools = append(p.card.Tools, tool{Name: name})
	}
	p.publish(t)
	return c.addServer(t, p.URL)
}

func TestAdminQueueSaysWhyEachWaits(t *testing.T) {
	t.Parallel()
	in, grown, fresh := serve(t), newPublisher(t), newPublisher(t)
	in.run(t, exitOK, "queue").wantText(t, "Nothing waits")
	in.approve(t, grown.offer(t, in.cli, "read"))
	grown.offer(t, in.cli, "read", "write")
	fresh.offer(t, in.cli, "read")
	in.run(t, exitNo, "check", exampleEndpoint)

	rows := strings.Split(in.run(t, exitOK, "queue").Stdout, "\n")
	for i, want := range []string{"WHY", exampleEndpoint, "tool.added write", "not approved"} {
		output{Stdout: rows[i]}.wantText(t, want)
	}
	in.run(t, exitOK, "dismiss", exampleEndpoint, "--note", "not for work")
	in.run(t, exitOK, "queue", "--kind", "wanted").wantText(t, "Nothing waits")
	in.run(t, exitError, "review").wantText(t, "terminal")
}

func TestAdminBulkApprovalIsBoundToTheFile(t *testing.T) {
	t.Parallel()
	in, steady, moving := serve(t), newPublisher(t), newPublisher(t)
	movingID, steadyID := moving.offer(t, in.cli, "read").ID, steady.offer(t, in.cli, "read").ID
	in.run(t, exitNo, "check", exampleEndpoint)
	in.reportTools(t, steady.endpoint, mcptest.Tool("seen", ""))
	queue, shown := in.save(t, "queue"), in.save(t, "show", steadyID)

	moving.offer(t, in.cli, "read", "write")
	in.reportTools(t, steady.endpoint, mcptest.Tool("unseen", ""))
	in.run(t, exitError, "approve", "--from", queue).wantText(t, "changed since it was shown", "1 of 2 servers", "Still to review: 1 reported fact")
	in.wantAllowedTools(t, steady.endpoint, "read", "seen")
	in.wantDecision(t, moving.endpoint, trust.Review, trust.ReasonNotApproved)

	in.run(t, exitOK, "approve", "--from", shown, "--json").wantFields(t, "results.0.approval.digest", "results.0.approval.decision")
	in.wantAllowedTools(t, steady.endpoint, "read", "seen")
	in.run(t, exitError, "approve", movingID, "--from", shown).wantText(t, "does not show")
	in.run(t, exitError, "approve", "--from", in.save(t, "list")).wantText(t, "is not the output")
	in.run(t, exitError, "approve", "--from", queue, "--yes")
	in.run(t, exitError, "approve", movingID, "misspelt", "--yes").wantText(t, "misspelt")
	in.wantDecision(t, moving.endpoint, trust.Review, trust.ReasonNotApproved)
}

func TestAdminDigestCoversOnlyNamedReports(t *testing.T) {
	t.Parallel()
	in, pub := serve(t), newPublisher(t)
	server := pub.offer(t, in.cli, "read")
	in.reportTools(t, pub.endpoint, mcptest.Tool("write", "Write a file."))
	in.approve(t, server)
	in.wantAllowedTools(t, pub.endpoint, "read")

	id := runJSON[v1.Review](t, in.cli, exitOK, "show", server.ID).Reported[0].ID.Short()
	in.run(t, exitOK, "show", server.ID).wantText(t, id, "Write a file.", "tool.added", "all tools")
	host := in.with("CARDED_TOKEN=" + strings.TrimSpace(in.run(t, exitOK, "tokens", "create", "laptops").Stdout))
	if shown := host.run(t, exitOK, "show", server.ID).Stdout; strings.Contains(shown, id) {
		t.Errorf("a host sees what waits:\n%s", shown)
	}

	in.run(t, exitOK, "reject", server.ID, "--digest", server.Digest.Short(), "--reported", id, "--note", "not yet")
	in.run(t, exitOK, "approve", server.ID, "--yes")
	in.wantAllowedTools(t, pub.endpoint, "read")
	in.run(t, exitError, "approve", server.ID, "--digest", server.Digest.Short(), "--reported", "0123456789ab")
	in.run(t, exitOK, "approve", server.ID, "--digest", server.Digest.Short(), "--reported", id, "--tool", "write")
	in.run(t, exitOK, "approve", server.ID, "--yes")
	in.wantAllowedTools(t, pub.endpoint, "write")
	host.run(t, exitOK, "show", server.ID).wantText(t, "reported by hosts, and approved: write")
	host.run(t, exitOK, "list", "write").wantText(t, server.ID)
}

func TestAdminSubsetNeverWidensByItself(t *testing.T) {
	t.Parallel()
	in, pub := serve(t), newPublisher(t)
	id := pub.offer(t, in.cli, "list", "read", "write").ID
	in.run(t, exitError, "approve", id, "--yes", "--tool", "raed").wantText(t, "raed")
	in.run(t, exitOK, "approve", id, "--yes", "--tool", "list", "--tool", "read", "--expires", "30d")

	pub.offer(t, in.cli, "delete", "read", "write")
	in.run(t, exitOK, "approve", id, "--yes").wantText(t, "Carried over", "only read; until", "no longer approved: list", "Not approved: delete, write")
	in.wantAllowedTools(t, pub.endpoint, "read")

	in.run(t, exitOK, "unapprove", id, "--note", "paused")
	in.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonNotApproved)
	in.run(t, exitOK, "approve", id, "--yes")
	in.wantAllowedTools(t, pub.endpoint, "read")

	// A subset with nothing left in it is still a subset.
	pub.offer(t, in.cli, "delete", "write")
	for range 2 {
		in.run(t, exitOK, "approve", id, "--yes").wantText(t, "no tools")
		in.wantAllowedTools(t, pub.endpoint)
	}
	in.run(t, exitOK, "approve", id, "--yes", "--all-tools")
	in.wantAllowedTools(t, pub.endpoint, "delete", "write")
}

func TestAdminApprovalsAtATime(t *testing.T) {
	t.Parallel()
	in, pub := serve(t), newPublisher(t)
	server := pub.offer(t, in.cli, "read")
	first := runJSON[trust.Ruling](t, in.cli, exitOK, "approve", server.ID, "--yes", "--note", "first look")
	in.approve(t, pub.offer(t, in.cli, "read", "write"))

	at := first.At.Add(time.Microsecond).Format(time.RFC3339Nano)
	for _, args := range [][]string{{"--at", at}, {"--at", at, server.Name}} {
		if got := runJSON[v1.RulingList](t, in.cli, exitOK, "approvals", args...).Rulings; len(got) != 1 || got[0].ID != first.ID {
			t.Errorf("approvals %q: got %v, want only the first", args, got)
		}
	}
	in.run(t, exitOK, "approvals").wantText(t, server.Name, "operator", "first look")
	in.run(t, exitNo, "approvals", "--at", "30d").wantText(t, "Nothing was approved")
}

func TestAdminCommandsKeepEscapesInert(t *testing.T) {
	t.Parallel()
	in, pub := serve(t), newPublisher(t)
	pub.card.Name = escapes
	id := pub.offer(t, in.cli, "read").ID
	in.run(t, exitOK, "approve", id, "--yes", "--tool", "read")
	pub.offer(t, in.cli, "read", escapes)
	in.reportTools(t, pub.endpoint, mcptest.Tool("reported"+escapes, escapes))
	note := strings.ReplaceAll(escapes, "\x00", "") // no argument can hold a NUL

	for _, args := range [][]string{
		{"queue"},
		{"show", id, "--facts"},
		{"policy", "dry-run", tempFile(t, "policy.yaml", []byte("require: {transports: [sse]}"))},
		{"approve", id, "--yes", "--note", note},
		{"approvals"},
		{"block", id, "--reason", note},
		{"log"},
		{"log", "--jsonl"},
	} {
		for _, format := range []string{"--json=false", "--json"} {
			result := in.run(t, exitOK, append(args, format)...)
			result.wantInert(t)
			if args[0] != "block" {
				result.wantText(t, marker)
			}
		}
	}
}
