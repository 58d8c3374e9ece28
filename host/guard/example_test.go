package guard_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

func ExampleGuard_Transport() {
	ctx := context.Background()
	// A host gets these from host.OpenMirror and, say, mcp.StreamableClientTransport.
	mirror, transport := grownServer(ctx)

	guarded := guard.Guard{Mirror: mirror}.Transport(host.Remote("https://notes.example/mcp"), transport)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, nil).Connect(ctx, guarded, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	printTools(ctx, session)
	// Output: read
}

func printTools(ctx context.Context, session *mcp.ClientSession) {
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tool.Name)
	}
}

// grownServer was approved with read and search. It has since changed search and added erase.
func grownServer(ctx context.Context) (guard.Mirror, mcp.Transport) {
	facts, err := trust.HostReport{Tools: mcptest.Tools("read", "search")}.Facts()
	if err != nil {
		log.Fatal(err)
	}
	var mirror fixedMirror
	for _, fact := range facts {
		mirror.AllowedTools = append(mirror.AllowedTools, trust.Definition{Name: fact.Key, Fingerprint: fact.Fingerprint})
	}
	server := mcptest.New("notes", "1.0.0", mcptest.Tool("read", ""), mcptest.Tool("search", "Changed."), mcptest.Tool("erase", ""))
	near, far := mcp.NewInMemoryTransports()
	go func() { _ = server.Run(ctx, far) }() // it ends with the session
	return mirror, near
}

// fixedMirror stands in for a registry that allows every server, and takes no reports.
type fixedMirror struct{ trust.Allowed }

func (m fixedMirror) Permit(trust.Locator) host.Permit {
	return host.PermitOf(trust.Decision{Verdict: trust.Allow, Allowed: m.Allowed})
}
func (fixedMirror) Pin([]string) ([]string, bool) { return nil, false }
func (fixedMirror) Changed() <-chan struct{}      { return nil }
func (fixedMirror) Client() *host.Client          { return host.NewClient(host.Config{URL: "none:"}) }
