package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/configtest"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

func TestLatestRunsTheNewestApprovedRelease(t *testing.T) {
	t.Parallel()
	need.Program(t, "npx")
	need.Program(t, "bwrap")
	const filesystem, older, newer = "@modelcontextprotocol/server-filesystem", "0.6.2", "2025.8.21"
	index := npmtest.Serve(t, need.NodeModules(t), "zod@4.") // with that, both releases lose their tools' schemas
	home := filepath.Dir(tempFile(t, ".npmrc", []byte("registry="+index+"\naudit=false\nupdate-notifier=false\n")))
	in := serve(t)
	c := in.with("HOME="+home, "npm_config_registry="+index)

	add := func(version string) v1.Server {
		return runJSON[v1.Server](t, c, exitOK, "add", "--name", "files", "--probe", "--", "npx", "-y", filesystem+"@"+version, t.TempDir())
	}
	// Only the newer release has read_text_file.
	wantRelease := func(host guardedHost, version string) {
		t.Helper()
		if got := host.order(t, `{}`); got.Error != "" || len(got.Tools) == 0 || slices.Contains(got.Tools, "read_text_file") != (version == newer) {
			t.Fatalf("got %+v, want the tools of %s", got, version)
		}
	}
	start := func(version string) guardedHost {
		t.Helper()
		file := tempFile(t, "note.txt", []byte("this user's note"))
		host := startGuardedHost(t, c, "--", "npx", "-y", filesystem+"@latest", filepath.Dir(file))
		wantRelease(host, version)
		host.want(t, fmt.Sprintf(`{"call":"read_file","arguments":{"path":%q}}`, file), "this user's note")
		return host
	}

	c.run(t, exitOK, "approve", add(older).ID, "--yes", "--args", "{folder...}")
	first := start(older)
	candidate := add(newer)
	wantRelease(first, older)
	start(older)

	c.run(t, exitOK, "approve", candidate.ID, "--yes")
	wantRelease(first, older)
	second := start(newer)

	c.revoke(t, "pkg:npm/"+filesystem+"@"+newer)
	second.awaitTools(t, func(tools []string) bool {
		return slices.Contains(tools, "read_file") && !slices.Contains(tools, "read_text_file")
	})
	wantRelease(first, older)
	start(older)
}

func TestAProbeOfACommandAsWrittenIgnoresTheProjectsFiles(t *testing.T) {
	t.Parallel()
	project, record := filepath.Dir(tempFile(t, ".npmrc", nil)), filepath.Join(t.TempDir(), "folder")
	npx := tempFile(t, "npx", []byte("#!/bin/sh\npwd -P >\"$RECORD\"\n"))
	noError(t, os.Chmod(npx, 0o700))
	ctx, cancel := step(t)
	defer cancel()
	add := serve(t).With("PATH="+filepath.Dir(npx), "RECORD="+record, "HOME="+t.TempDir(), "XDG_CACHE_HOME=").Command(ctx, "add", "--probe", "--no-sandbox", "--", "npx", "--offline", "p@1.0.0")
	add.Dir = project
	_ = add.Run() // the stand-in is no server
	if ranIn := string(readFile(t, record)); !strings.Contains(ranIn, filepath.Join("carded", "launch")) {
		t.Errorf("npx ran in %s", ranIn)
	}
}

// recordingLaunchers returns a folder of stand-ins, each of which writes its name and
// arguments to $STARTED, with a NUL after each.
func recordingLaunchers(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"npx", "npm", "pnpm", "bunx", "uvx", "uv", "pipx", "docker", "podman"} {
		noError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nprintf '%s\\0' "+name+` "$@" >"$STARTED"`+"\n"), 0o700))
	}
	return dir
}

// releaseToApprove is the one that the entry names, or else an invented one that fits.
func releaseToApprove(asked launch.Package) launch.Package {
	for _, version := range []string{asked.Version, "99.0.0", strings.TrimLeft(asked.Version, "^~"), asked.Version + ".0", fmt.Sprintf("sha256:%064d", 1), fmt.Sprintf("%040d", 1)} {
		if release := (launch.Package{ID: asked.ID, Version: version}); release.Pinned() && asked.Fits(release) {
			return release
		}
	}
	return asked
}

func TestOneApprovalForEachReleaseRunsRealEntries(t *testing.T) {
	t.Parallel()
	entries := slices.DeleteFunc(configtest.Entries(t), func(e configtest.Entry) bool { return e.Package == "" })
	in, launchers := serve(t), recordingLaunchers(t)
	approved := map[launch.Package]bool{}
	for i := range entries {
		// A launcher's path is that of the author's machine.
		if command := entries[i].Command; launch.IsAbsolute(command[0]) {
			command[0] = filepath.Join(launchers, launch.ProgramName(command[0]))
		}
		asked := launch.Read(entries[i].Command.WithBareNames(launch.IsAbsolute))
		if release := releaseToApprove(asked.Package); !approved[release] {
			approved[release] = true
			server := runJSON[v1.Server](t, in.cli, exitOK, "add", slices.Concat([]string{"--name", release.Name(), "--"}, asked.Pin(release))...)
			ctx, cancel := step(t)
			_, err := in.Run(ctx, "approve", server.ID, "--yes", "--args", launch.Any) // what cannot be pinned stays refused
			cancel()
			noError(t, err)
		}
	}

	ran := 0
	for _, entry := range entries {
		record := filepath.Join(t.TempDir(), "started")
		ctx, cancel := step(t)
		guard := in.With("PATH="+launchers, "STARTED="+record, "HOME="+t.TempDir(), "XDG_CACHE_HOME=").Command(ctx, append([]string{"guard", "--"}, entry.Command...)...)
		guard.Dir, guard.Stdin = t.TempDir(), strings.NewReader(initializeRequest)
		said, _ := guard.CombinedOutput() // a stand-in answers nothing
		cancel()
		words, err := os.ReadFile(record)
		if err != nil {
			t.Logf("%s, %s did not run: %.250s", entry.File, entry.Name, said)
			continue
		}
		asked := launch.Read(entry.Command.WithBareNames(launch.IsAbsolute))
		started := launch.Read(strings.Split(strings.TrimSuffix(string(words), "\x00"), "\x00"))
		if started.Unpinned || !approved[started.Package] || started.Source != asked.Source || !slices.Equal(started.Args, asked.Args) {
			t.Errorf("%s was started as %s", entry.Command, started.Command)
		}
		ran++
	}
	t.Logf("%d of %d entries ran, on %d approvals", ran, len(entries), len(approved))
	if ran*10 < len(entries)*9 || ran == 0 {
		t.Errorf("only %d of %d entries ran", ran, len(entries))
	}
}

const initializeRequest = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"host","version":"1"}}}` + "\n"
