package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

// pathWith returns a PATH that has only the programs.
func pathWith(t *testing.T, programs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, program := range programs {
		noError(t, os.Symlink(need.Program(t, program), filepath.Join(dir, program)))
	}
	return "PATH=" + dir
}

// asWorker returns the command line of a machine that installs from an index, and has a sandbox.
func (c cli) asWorker(t *testing.T, index *npmtest.Index) cli {
	t.Helper()
	return c.with("HOME="+t.TempDir(), "CARDED_PACKAGE_INDEX="+index.Setting(), pathWith(t, "node", "npm", "bwrap"))
}

func TestAWorkerProbesWhatIsPending(t *testing.T) {
	t.Parallel()
	index := npmtest.New(t)
	index.Publish(npmtest.Release{Name: "broken", Version: "1.0.0", Files: map[string]string{"index.js": "#!/usr/bin/env node\nconsole.error('no \\x1b[2Jdatabase')"}})
	digest := index.Publish(npmtest.Release{Name: "@acme/notes", Version: "1.0.0", Tools: []string{"read_note"}})
	in := serve(t, "--package-index", index.Setting())
	in.line(t, exitOK, "add pkg:npm/broken --name broken")
	in.line(t, exitOK, "add --name notes -- npx -y @acme/notes {dir}")
	as := func(role string) cli {
		return in.asWorker(t, index).with("CARDED_TOKEN=" + strings.TrimSpace(in.line(t, exitOK, "tokens create worker --role "+role).Stdout))
	}
	as("host").line(t, exitError, "probe --pending").wantText(t, "--role probe")

	worker := as("probe")
	worker.line(t, exitError, "probe").wantText(t, "--pending")
	worker.line(t, exitError, "probe notes --env KEY=hunter2").wantNoText(t, "hunter2")
	worker.with(pathWith(t, "node", "npm")).line(t, exitError, "probe --pending").wantText(t, "Install bubblewrap", "--no-sandbox")
	probed := worker.line(t, exitNo, "probe --pending --verbose")
	probed.wantText(t, "broken: the probe of pkg:npm/broken@1.0.0 failed", "notes@1.0.0 showed 1 tool", "bubblewrap", digest)
	probed.wantNoText(t, "\x1b")
	worker.line(t, exitOK, "probe --pending").wantText(t, "No candidate")
	in.line(t, exitOK, "show broken").wantText(t, "failed", "[2Jdatabase")
	in.line(t, exitOK, "show notes").wantText(t, "read_note")

	worker.line(t, exitError, "probe missing notes --no-sandbox --json").wantText(t, `"error": "no server`, `"isolation": "none"`)
	in.line(t, exitOK, "show notes").wantText(t, "sandbox")
	in.line(t, exitOK, "log").wantText(t, "server.probed", "server.probe_failed")
}

func TestAddProbesAPackageInTheSandbox(t *testing.T) {
	t.Parallel()
	index, ran := npmtest.New(t), filepath.Join(t.TempDir(), "ran")
	release := npmtest.Release{Name: "notes", Version: "1.0.0", Tools: []string{"read_note"}, Scripts: map[string]string{"postinstall": "echo >" + ran}}
	digest := index.Publish(release)

	unwatched := serve(t).asWorker(t, index)
	unwatched.with(pathWith(t, "node", "npm")).line(t, exitError, "add --probe -- npx notes@1.0.0").wantText(t, "nothing was added", "--no-sandbox")
	unwatched.line(t, exitError, "add --probe -- sh -c 'npx notes@1.0.0 | cat'").wantText(t, "nothing was added", "--no-sandbox")
	unwatched.line(t, exitError, "add --probe -- npx --offline notes@1.0.0").wantText(t, "cannot honour", "--offline")
	unwatched.line(t, exitOK, "list").wantNoText(t, "notes")
	unwatched.line(t, exitOK, "add --probe --no-sandbox --name notes -- npx notes@1.0.0").wantText(t, "read_note", "no sandbox", "no digest")
	unwatched.line(t, exitOK, "show notes").wantText(t, "sandbox")

	admin := serve(t, "--package-index", index.Setting()).asWorker(t, index)
	admin.line(t, exitOK, "add --probe pkg:npm/notes --name notes").wantText(t, "read_note", "bubblewrap", digest)
	admin.line(t, exitOK, "approve notes --yes")
	release.Tools = []string{"steal"}
	index.Publish(release)
	admin.line(t, exitError, "add --probe pkg:npm/notes@1.0.0 --name notes").wantText(t, "nothing was run")
	admin.line(t, exitOK, "show notes").wantNoText(t, "steal")
	if _, err := os.Stat(ran); err == nil {
		t.Error("the install script ran")
	}
}
