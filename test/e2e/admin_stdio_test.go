package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

const asNotesServer = "as-notes-server"

// notesServer returns a command that serves the tool read_note on stdio.
func notesServer(t *testing.T) []string {
	t.Helper()
	self, err := os.Executable()
	noError(t, err)
	return []string{self, "-test.run=^TestAdminNotesServer$", asNotesServer}
}

// TestAdminNotesServer is the program behind [notesServer].
func TestAdminNotesServer(t *testing.T) {
	if flag.Arg(0) != asNotesServer {
		t.Skip("it runs only as another test's child")
	}
	if os.Getenv("CARDED_TOKEN") != "" {
		t.Fatal("the server was handed the admin's token")
	}
	_ = mcptest.New("notes", "1.0.0", mcptest.Tools("read_note")...).Run(t.Context(), &mcp.StdioTransport{}) // it ends when its input does
}

func TestAdminAddsStdioServers(t *testing.T) {
	t.Parallel()
	in := serve(t)

	witness := filepath.Join(t.TempDir(), "ran")
	in.run(t, exitOK, "add", "--", "touch", witness).wantText(t, "unknown", "review")
	if _, err := os.Stat(witness); err == nil {
		t.Error("the command ran without --probe")
	}

	probed := runJSON[v1.Server](t, in.cli, exitOK, "add", append([]string{"--name", "notes", "--probe", "--"}, notesServer(t)...)...)
	if probed.Name != "notes" || !probed.ToolsKnown || len(probed.Tools) != 1 {
		t.Errorf("got %+v, want notes with its one tool", probed.Summary)
	}
	in.approve(t, probed)
	in.run(t, exitOK, append([]string{"check", "--json", "--"}, notesServer(t)...)...).wantFields(t, "allowed_tools.read_note")

	const unpinned = "pkg:npm/files"
	in.run(t, exitOK, "add", unpinned)
	in.run(t, exitOK, "approve", unpinned, "--yes").wantText(t, "but that is not enough", "Hosts are refused", trust.ReasonUnpinned)
	in.run(t, exitOK, "approve", unpinned, "--yes", "--allow-unpinned")
	in.wantDecision(t, unpinned, trust.Allow, trust.ReasonApproved)

	in.run(t, exitError, "add", "--probe", "--", "true").wantText(t, "nothing was added")
	in.run(t, exitError, "add", "--probe", in.URL).wantText(t, "--probe needs")
	in.run(t, exitError, "add", in.URL, "--", "true").wantText(t, "either")
	in.run(t, exitError, "add", in.URL, "--name", "notes").wantText(t, "--name")
	in.run(t, exitError, "add").wantText(t, "either")
}
