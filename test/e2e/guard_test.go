package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// A guardedHost is the TypeScript SDK's client, connected to `carded guard`.
type guardedHost struct {
	orders  io.Writer
	answers *bufio.Reader
}

type guardedAnswer struct {
	Tools    []string `json:"tools"`
	Text     string   `json:"text"`
	Progress int      `json:"progress"`
	Error    string   `json:"error"`
}

func startGuardedHost(t *testing.T, c cli, args ...string) guardedHost {
	t.Helper()
	ctx, cancel := step(t)
	node := binary.Program{Path: "node"}.With("HOME="+t.TempDir(), "XDG_CACHE_HOME=").With(c.Env...)
	command := node.Command(ctx, slices.Concat([]string{string(newScript(t, "guard-host.mjs")), c.Path, "guard"}, args)...)
	var log strings.Builder
	command.Stderr = &log
	orders, err := command.StdinPipe()
	noError(t, err)
	answers, err := command.StdoutPipe()
	noError(t, err)
	noError(t, command.Start())
	t.Cleanup(func() {
		cancel()
		_ = command.Wait() // it waits for the guard too, which shares its standard error
		if t.Failed() {
			t.Logf("the guard's log:\n%s", &log)
		}
	})
	return guardedHost{orders, bufio.NewReader(answers)}
}

func (h guardedHost) order(t *testing.T, order string) guardedAnswer {
	t.Helper()
	_, err := fmt.Fprintln(h.orders, order)
	noError(t, err)
	line, err := h.answers.ReadString('\n')
	noError(t, err)
	return decode[guardedAnswer](t, line)
}

// want checks that an order's result or error has a phrase.
func (h guardedHost) want(t *testing.T, order, phrase string) guardedAnswer {
	t.Helper()
	answer := h.order(t, order)
	if !strings.Contains(answer.Text+answer.Error, phrase) {
		t.Fatalf("%s: got %+v, want %q", order, answer, phrase)
	}
	return answer
}

// awaitTools lists the tools again on each notice of a change, until they will do.
func (h guardedHost) awaitTools(t *testing.T, done func(tools []string) bool) {
	t.Helper()
	for {
		answer := h.order(t, `{"after_change":true}`)
		if answer.Error != "" {
			t.Fatal(answer.Error)
		} else if done(answer.Tools) {
			return
		}
	}
}

func (c cli) addAndApproveCommand(t *testing.T, command []string) v1.Server {
	t.Helper()
	server := runJSON[v1.Server](t, c, exitOK, "add", append([]string{"--probe", "--"}, command...)...)
	c.approve(t, server)
	return server
}

// approveReported waits until a host has reported a tool, and approves all that waits.
func (c cli) approveReported(t *testing.T, server v1.Server, tool string) {
	t.Helper()
	var shown string
	registrytest.Eventually(t, "the guard reports "+tool, func() bool {
		shown = c.run(t, exitOK, "show", "--json", server.ID).Stdout
		return strings.Contains(shown, tool)
	})
	c.run(t, exitOK, "approve", server.ID, "--yes")
}

func TestGuardWithServerEverything(t *testing.T) {
	t.Parallel()
	command := []string{"node", filepath.Join(need.NodeModules(t), "@modelcontextprotocol/server-everything/dist/index.js"), "stdio"}
	in := serve(t)
	server := in.addAndApproveCommand(t, command)
	host := startGuardedHost(t, in.cli, append([]string{"--"}, command...)...)
	if got := host.want(t, `{"call":"get-env"}`, "PATH"); strings.Contains(got.Text, "CARDED_") {
		t.Error("the server inherited our variables")
	}
	testEverything(t, in, server, host)
}

// testEverything takes a host of the approved server-everything through to a revocation.
func testEverything(t *testing.T, in *instance, server v1.Server, host guardedHost) {
	t.Helper()
	host.want(t, `{"call":"echo","arguments":{"message":"hello"}}`, "Echo: hello")
	if got := host.want(t, `{"call":"trigger-long-running-operation","arguments":{"duration":0.3,"steps":3}}`, "completed"); got.Progress == 0 {
		t.Error("no progress came through")
	}
	host.want(t, `{"call":"get-roots-list"}`, "/no/such/root")

	// The server offers this tool only to a host that samples, as the probe says that it does.
	host.want(t, `{"call":"trigger-sampling-request","arguments":{"prompt":"hi"}}`, "sampled by the host")
	if reported := runJSON[v1.Review](t, in.cli, exitOK, "show", server.ID).Reported; len(reported) > 0 {
		t.Errorf("the guard held back what the probe did not see: %+v", reported)
	}

	in.revoke(t, server.ID)
	host.awaitTools(t, func(tools []string) bool { return slices.Equal(tools, []string{"carded_server_revoked"}) })
	host.want(t, `{"call":"echo","arguments":{"message":"hello"}}`, "revoked")
}

func TestGuardWithSwappedFilesystemServer(t *testing.T) {
	t.Parallel()
	modules, installed, files := need.NodeModules(t), filepath.Join(t.TempDir(), "server"), t.TempDir()
	noError(t, os.Symlink(filepath.Join(modules, "fs-old"), installed))
	command := []string{"node", filepath.Join(installed, "dist/index.js"), files}
	in := serve(t)
	server := in.addAndApproveCommand(t, command)
	old := startGuardedHost(t, in.cli, append([]string{"--"}, command...)...).order(t, `{}`)
	if len(old.Tools) != 9 {
		t.Fatalf("got %+v, want the 9 tools of 0.6.2", old)
	}

	noError(t, os.Remove(installed))
	noError(t, os.Symlink(filepath.Join(modules, "fs-new"), installed))
	host := startGuardedHost(t, in.cli, append([]string{"--"}, command...)...)
	visible := host.order(t, `{}`)
	t.Logf("visible after the swap: %+v", visible)
	if !slices.Contains(visible.Tools, "list_directory") {
		t.Fatal("a tool that has not changed is hidden; with zod 4 in place of 3, fs-new loses its schemas")
	}
	for _, name := range visible.Tools {
		if !slices.Contains(old.Tools, name) || name == "read_file" { // its description changed
			t.Errorf("%s is visible", name)
		}
	}
	host.want(t, `{"call":"edit_file"}`, "not approved")
	host.want(t, `{"call":"read_file"}`, "not approved")

	in.approveReported(t, server, "edit_file")
	host.awaitTools(t, func(tools []string) bool { return len(tools) == 14 })
	host.want(t, `{"call":"list_allowed_directories","arguments":{}}`, filepath.Base(files))
}

func TestGuardWithoutARegistry(t *testing.T) {
	t.Parallel()
	c, witness := newCLI(t), filepath.Join(t.TempDir(), "ran")
	c.run(t, exitError, "guard").wantText(t, "either")
	c.run(t, exitError, "guard", "http://127.0.0.1:1/mcp", "--header-env", "X-Key=NOT_SET").wantText(t, "not set")
	startGuardedHost(t, c, "--", "touch", witness).want(t, `{"call":"read"}`, "registry cannot be reached")
	if _, err := os.Stat(witness); err == nil {
		t.Error("the command ran")
	}
}
