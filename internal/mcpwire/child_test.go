package mcpwire_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

// serveStdio is the argument that turns the test binary into a server.
const serveStdio = "serve-stdio"

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != serveStdio {
		m.Run()
	} else if quirk, ok := stdioQuirks[os.Args[2]]; ok {
		_ = quirk().Serve(os.Stdin, os.Stdout) // it ends when its input does
	} else {
		_ = fullServer().Run(context.Background(), &mcp.StdioTransport{})
	}
}

// local returns the command for one of stdioQuirks, or else for the full server.
func local(name string) []string { return []string{os.Args[0], serveStdio, name} }

// scripted returns a server with the tool "a", but for what answer takes over.
func scripted(answer func(mcptest.Request) mcptest.Reply) *mcptest.Script {
	return &mcptest.Script{Answer: func(r mcptest.Request) (reply mcptest.Reply) {
		if answer != nil {
			reply = answer(r)
		}
		if reply == "" && r.Method == "tools/list" {
			return mcptest.ToolPage("", "a")
		}
		return reply
	}}
}

// framed returns a server that sends a text in which each @ is its response.
func framed(text string) func() *mcptest.Script {
	return func() *mcptest.Script {
		s := scripted(nil)
		s.Frame = func(response string) string { return strings.ReplaceAll(text, "@", response) }
		return s
	}
}

var retypedIDs = func() *mcptest.Script {
	s := scripted(nil)
	s.Frame = func(response string) string {
		return regexp.MustCompile(`"id":(\d+)`).ReplaceAllString(response, `"id":"$1"`) + "\n"
	}
	return s
}

// stdioQuirks all have the one tool "a".
var stdioQuirks = map[string]func() *mcptest.Script{
	"a banner":            framed("Server running on stdio\n[INFO] {ready}\n@\n"),
	"a prefix":            framed("Loading {config}... @\n"),
	"a byte order mark":   framed("\ufeff@\r\n"),
	"colours":             framed("\x1b[32m@\x1b[0m\n"),
	"a batch":             framed("[@]\n"),
	"a log in JSON":       framed(`{"level":"error","id":1,"error":"no cache"}` + "\n" + `{"msg":"x"}@` + "\n42\n"),
	"ids as strings":      retypedIDs,
	"a crash on discover": func() *mcptest.Script { return scripted(onDiscover(func() mcptest.Reply { panic("unknown method") })) },
	"silence on discover": func() *mcptest.Script { return scripted(onDiscover(func() mcptest.Reply { return mcptest.Silence })) },
	"no initialize": func() *mcptest.Script {
		s := scripted(func(r mcptest.Request) mcptest.Reply {
			if !r.Modern() {
				return mcptest.Failure(-32601, "Method not found")
			}
			return ""
		})
		s.Discovers = true
		return s
	},
	"a tool that comes late": func() *mcptest.Script {
		lists := 0
		s := scripted(func(r mcptest.Request) mcptest.Reply {
			if r.Method != "tools/list" {
				return ""
			}
			lists++
			if lists > 1 {
				return ""
			}
			fmt.Println(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
			return mcptest.ToolPage("")
		})
		s.Capabilities = `{"tools":{"listChanged":true}}`
		return s
	},
}

func onDiscover(reply func() mcptest.Reply) func(mcptest.Request) mcptest.Reply {
	return func(r mcptest.Request) mcptest.Reply {
		if r.Method == mcpwire.MethodDiscover {
			return reply()
		}
		return ""
	}
}

func TestOrdinaryLocalServers(t *testing.T) {
	t.Parallel()
	for name := range stdioQuirks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, err := mcpwire.ObserveCommand(t.Context(), local(name), io.Discard)
			checkTools(t, o, err, "a")
		})
	}
}
