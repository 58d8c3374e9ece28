package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/need"
)

var (
	adminGuideBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// adminGuideCheck is a line whose comment gives the verdict.
	adminGuideCheck = regexp.MustCompile(`(?m)^(carded check .*?) +# (\w+)$`)
)

// TestAdminGuide runs the guide's examples in one shell, with sites on loopback
// in place of its domains.
func TestAdminGuide(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"bash", "curl", "jq"} {
		need.Program(t, program)
	}
	in, issues, crm, games := serve(t), newPublisher(t), newPublisher(t), newPublisher(t)
	issues.publish(t)
	crm.card.Name, crm.card.Remotes[0].URL = "example.acme/crm", crm.URL+"/{tenant}/mcp"
	crm.publish(t)

	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "notes-mcp"), []byte("#!/bin/sh\nexec "+card.Command(notesServer(t)).String()+"\n"), 0o700))
	script := []string{"set -euxo pipefail", card.Command{"cd", dir}.String()}
	for _, block := range adminGuideBlock.FindAllStringSubmatch(string(readFile(t, "..", "..", "docs", "admins", "README.md")), -1) {
		script = append(script, adminGuideCheck.ReplaceAllString(block[1], `test "$$($1 | sed -n 1p)" = $2`))
	}
	session := strings.NewReplacer("https://issues.example", issues.URL, "https://crm.example", crm.URL, "https://games.example", games.URL).Replace(strings.Join(script, "\n"))
	if strings.Contains(session, "https://") {
		t.Fatalf("the guide names a site that has no stand-in:\n%s", session)
	}

	path := strings.Join([]string{filepath.Dir(in.Path), dir, os.Getenv("PATH")}, string(os.PathListSeparator))
	shell := cli{binary.Program{Path: "bash", Env: in.Env}}.with("PATH="+path, "no_proxy=*")
	result := shell.run(t, exitOK, "-c", session)
	result.wantText(t, "weekly review", "Close one issue.", "Rejected example.acme/issues", "for every organisation")
	output{Stdout: string(readFile(t, dir, "audit.jsonl"))}.wantText(t, `"actor":"security-team"`, "revocation.lifted", "token.revoked", "demand.dismissed")
}
