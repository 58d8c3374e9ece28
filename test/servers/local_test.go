package servers_test

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// localServer is the argument that makes this test's binary a server.
const localServer = "local-server"

// serveLocal prints around its messages, and outlives its input. It writes a file when SIGTERM ends it.
func serveLocal(farewell string) {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE)
	fmt.Println("Server running on stdio")
	var replies mcptest.Replies
	replies.Set("tools/list", mcptest.ToolPage("", "read"))
	script := mcptest.Script{Answer: replies.Answer, Frame: func(response string) string { return `{"level":"info","id":3}` + "\n" + response + "\n" }}
	go script.Serve(os.Stdin, os.Stdout) //nolint:errcheck // the test sees what is missing
	<-terminated
	_ = os.WriteFile(farewell, nil, 0o600) // the same goes for this
}

func TestALocalServerThatPrintsAndStopsOnlyOnSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	t.Parallel()
	self, err := os.Executable()
	check(t, err)
	w, farewell := newWorld(t), filepath.Join(t.TempDir(), "farewell")
	argv := []string{self, localServer, farewell}
	observation, err := mcpwire.ObserveCommand(t.Context(), argv, io.Discard)
	check(t, err)
	check(t, os.Remove(farewell))
	text, err := observation.Marshal()
	check(t, err)
	id := registrytest.Post[v1.Server](w.Client, w.OrgPath("/servers"), v1.LocalServerRequest{Name: "local", Command: argv, Observation: text}).ID
	w.approve(id)

	h := w.guard(guard.Command(argv, io.Discard))
	h.Initialize("host", "{}")
	h.WantList("tools/list", "read")
	h.Want("tools/call", `{"name":"read"}`)
	w.Revoke(trust.Target{ServerID: id})
	registrytest.Eventually(t, "the server gets SIGTERM", func() bool { return os.Remove(farewell) == nil })
}
