package crawler_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
)

const everything = "@modelcontextprotocol/server-everything"

// nodeServer returns the command for a package in $CARDED_NODE_MODULES, and
// skips the test if it is not there.
func nodeServer(t *testing.T, name string, args ...string) card.Command {
	t.Helper()
	modules := os.Getenv("CARDED_NODE_MODULES")
	script := filepath.Join(modules, name, "dist", "index.js")
	if _, err := os.Stat(script); modules == "" || err != nil {
		t.Skipf("CARDED_NODE_MODULES does not hold %s", name)
	}
	return append(card.Command{"node", script}, args...)
}

func launch(t *testing.T, command card.Command) result {
	t.Helper()
	report, err := crawler.Launch(t.Context(), command, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return result{report, t}
}

func checkEverything(t *testing.T, got result) {
	t.Helper()
	check(t, "partial", got.Partial, false)
	check(t, "number of tools", len(keys(got.only(), card.KindTool)), 14)
	for _, kind := range []card.Kind{card.KindPrompt, card.KindTemplate, card.KindInstructions, card.KindCapability} {
		check(t, "it has a "+string(kind), len(keys(got.only(), kind)) > 0, true)
	}
}

func TestServerEverythingOnStdio(t *testing.T) {
	t.Parallel()
	checkEverything(t, launch(t, nodeServer(t, everything, "stdio")))
}

func TestServerFilesystemShowsItsNewTools(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	before, after := launch(t, nodeServer(t, "fs-old", dir)).only(), launch(t, nodeServer(t, "fs-new", dir)).only()
	check(t, "version", after.Version, before.Version)
	var added []string
	for _, change := range card.DiffAll([]card.Server{before.Server}, []card.Server{after.Server}) {
		if change.Rule == "tool.added" {
			added = append(added, change.Subject)
		}
	}
	slices.Sort(added)
	checkList(t, "new tools", added, "directory_tree", "edit_file", "list_directory_with_sizes", "read_media_file", "read_text_file")
}

// The server listens on every interface, so it only runs where loopback is the only one.
func TestServerEverythingOverHTTP(t *testing.T) {
	t.Parallel()
	nodeServer(t, everything)
	if !isolated(t) {
		return
	}
	for _, test := range []struct{ mode, port, path, transport string }{
		{"streamableHttp", "3001", "/mcp", card.TransportStreamable},
		{"sse", "3002", "/sse", card.TransportSSE},
	} {
		t.Run(test.mode, func(t *testing.T) {
			t.Parallel()
			argv := nodeServer(t, everything, test.mode)
			server := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
			server.Env = append(os.Environ(), "PORT="+test.port)
			if err := server.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = server.Wait() }) // the end of the context kills it
			address := net.JoinHostPort("127.0.0.1", test.port)
			awaitListener(t, address)

			w := newWatch(t, "http://"+address)
			first := w.crawl()
			checkEverything(t, first)
			check(t, "endpoints", first.only().Endpoints(), []card.Endpoint{{URL: "http://" + address + test.path, Transport: test.transport}})
			check(t, "digest of a second crawl", w.crawl().only().Digest(), first.only().Digest())
		})
	}
}

// isolated reports whether the test has a network namespace of its own. If not,
// it runs the test again in one, or skips it where that cannot be had.
func isolated(t *testing.T) bool {
	t.Helper()
	const marker = "CARDED_TEST_ISOLATED"
	if os.Getenv(marker) != "" {
		return true
	}
	unshare := func(argv ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "unshare", append([]string{"-rn", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}, argv...)...)
	}
	if out, err := unshare("true").CombinedOutput(); err != nil {
		t.Skipf("no network namespace: %v %s", err, out)
	}
	again := unshare(os.Args[0], fmt.Sprintf("-test.run=^%s$", t.Name()), "-test.v")
	again.Env = append(os.Environ(), marker+"=1")
	if out, err := again.CombinedOutput(); err != nil {
		t.Errorf("in a network namespace: %v\n%s", err, out)
	}
	return false
}

func awaitListener(t *testing.T, address string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return
		}
	}
	t.Fatalf("nothing listens on %s", address)
}
