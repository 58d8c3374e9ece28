package e2e

import (
	"net"
	"path/filepath"
	"slices"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// Over HTTP, server-everything listens on every interface. So this test runs only
// where there is none but loopback:
//
//	unshare -n sh -c 'ip link set lo up && go test ./test/e2e -run OverHTTP'
func TestGuardWithServerEverythingOverHTTP(t *testing.T) {
	program := filepath.Join(external(t, "CARDED_NODE_MODULES"), "@modelcontextprotocol/server-everything/dist/index.js")
	interfaces, err := net.Interfaces()
	noError(t, err)
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		t.Skip("it needs a network namespace of its own")
	}
	for transport, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			free, err := net.Listen("tcp", "127.0.0.1:0")
			noError(t, err)
			address := free.Addr().String()
			_, port, _ := net.SplitHostPort(address)
			noError(t, free.Close())
			process, err := binary.Program{Path: "node"}.With("PORT="+port).Start(program, transport)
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
