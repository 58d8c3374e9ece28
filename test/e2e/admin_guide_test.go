package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/need"
)

// checkWithVerdict is a line whose comment gives the verdict.
var checkWithVerdict = regexp.MustCompile(`(?m)^(carded check .*?) +# (\w+)$`)

// examples returns the commands of some pages of the manual, with each verdict in a
// comment turned into a check.
func examples(t *testing.T, pages ...string) (commands []string) {
	t.Helper()
	for _, page := range pages {
		blocks := shellBlock.FindAllStringSubmatch(string(readFile(t, "..", "..", "docs", page)), -1)
		if len(blocks) == 0 {
			t.Fatalf("%s has no examples", page)
		}
		for _, block := range blocks {
			commands = append(commands, checkWithVerdict.ReplaceAllString(block[1], `test "$$($1 | sed -n 1p)" = $2`))
		}
	}
	return commands
}

// TestAdminAndHostGuides runs both guides and the admin's other pages in one shell,
// with sites on loopback in place of their domains.
func TestAdminAndHostGuides(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"bash", "curl", "jq"} {
		need.Program(t, program)
	}
	in, issues, crm, games := serve(t), newPublisher(t), newPublisher(t), newPublisher(t)
	issues.publish(t)
	crm.card.Name, crm.card.Remotes[0].URL = "example.acme/crm", crm.URL+"/{tenant}/mcp"
	crm.publish(t)

	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "notes-mcp"), []byte("#!/bin/sh\nexec "+launch.Command(notesServer(t)).String()+"\n"), 0o700))
	script := slices.Concat(
		[]string{"set -euxo pipefail", launch.Command{"cd", dir}.String()},
		examples(t, "admins/README.md"),
		[]string{"admin=$CARDED_TOKEN CARDED_TOKEN=$laptops"},
		examples(t, "hosts/README.md"),
		[]string{"CARDED_TOKEN=$admin"},
		examples(t, "admins/access.md", "admins/review-api.md", "admins/rulings.md", "admins/local-servers.md"),
	)
	session := strings.NewReplacer("https://issues.example", issues.URL, "https://crm.example", crm.URL, "https://games.example", games.URL).Replace(strings.Join(script, "\n"))
	if strings.Contains(session, "https://") {
		t.Fatalf("the manual names a site that has no stand-in:\n%s", session)
	}

	path := strings.Join([]string{filepath.Dir(in.Path), dir, os.Getenv("PATH")}, string(os.PathListSeparator))
	shell := cli{binary.Program{Path: "bash", Env: in.Env}}.with("PATH="+path, "no_proxy=*")
	result := shell.run(t, exitOK, "-c", session)
	result.wantText(t, "weekly review", "Close one issue.", "Rejected example.acme/issues", "for every organisation", `"decision":"allow"`)
	output{Stdout: string(readFile(t, dir, "managed-settings.json"))}.wantText(t, issues.endpoint)
	in.run(t, exitOK, "log", "--org", "acme", "--action", "token.revoked").wantText(t, "the trial is over")
	output{Stdout: string(readFile(t, dir, "audit.jsonl"))}.wantText(t, `"actor":"security-team"`, "revocation.lifted", "demand.dismissed")
}
