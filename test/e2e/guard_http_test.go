package e2e

import (
	"net"
	"path/filepath"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// Over HTTP, server-everything listens on every interface, so it runs only where
// there is none but loopback.
func TestGuardWithServerEverythingOverHTTP(t *testing.T) {
	t.Parallel()
	need.NodeModules(t)
	need.OwnNetwork(t, guardEverythingOverHTTP)
}

func guardEverythingOverHTTP(t *testing.T) {
	program := filepath.Join(need.NodeModules(t), "@modelcontextprotocol/server-everything/dist/index.js")
	for transport, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			free, err := net.Listen("tcp", "127.0.0.1:0")
			noError(t, err)
			address := free.Addr().String()
			_, port, _ := net.SplitHostPort(address)
			noError(t, free.Close())
			process, err := binary.Program{Path: "env"}.With("PORT="+port).Start("-u", "CARDED_GUARD_NO_KEYRING", "node", program, transport)
			noError(t, err)
			t.Cleanup(func() { process.Kill() })
			registrytest.Eventually(t, "the server listens", func() bool {
				conn, err := net.Dial("tcp", address)
				return err == nil && conn.Close() == nil
			})

			in := serve(t)
			server := in.addServer(t, "http://"+address+path)
			in.approve(t, server)
			testEverything(t, in, server, startGuardedHost(t, in.cli, "http://"+address+path))
		})
	}
}
