package crawler_test

import (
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
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/need"
)

const everything = "@modelcontextprotocol/server-everything"

// nodeServer returns the command for a package in $CARDED_NODE_MODULES.
func nodeServer(t *testing.T, name string, args ...string) launch.Command {
	t.Helper()
	return append(launch.Command{"node", filepath.Join(need.NodeModules(t), name, "dist", "index.js")}, args...)
}

func launched(t *testing.T, command launch.Command) result {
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
	check(t, "number of tools", len(keys(got.only(), card.KindTool)), 19) // five are only for clients that offer more
	for _, kind := range []card.Kind{card.KindPrompt, card.KindTemplate, card.KindInstructions, card.KindCapability} {
		check(t, "it has a "+string(kind), len(keys(got.only(), kind)) > 0, true)
	}
}

func TestServerEverythingOnStdio(t *testing.T) {
	t.Parallel()
	checkEverything(t, launched(t, nodeServer(t, everything, "stdio")))
}

func TestServerFilesystemShowsItsNewTools(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	before, after := launched(t, nodeServer(t, "fs-old", dir)).only(), launched(t, nodeServer(t, "fs-new", dir)).only()
	check(t, "version", after.Version, before.Version)
	var added []string
	for _, change := range card.DiffAll([]card.Surface{before.Surface}, []card.Surface{after.Surface}) {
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
	need.NodeModules(t)
	need.OwnNetwork(t, crawlEverythingOverHTTP)
}

func crawlEverythingOverHTTP(t *testing.T) {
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
