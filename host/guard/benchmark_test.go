package guard_test

import (
	"bufio"
	"io"
	"os/exec"
	"testing"

	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/trust"
)

// BenchmarkCall times a round trip over pipes to a server in another process.
// Neither end parses the result, so the difference is all the guard's.
func BenchmarkCall(b *testing.B) {
	w, argv := newWorld(b), child(b, "echo")
	w.approve(w.addLocal(argv, "read"), trust.Terms{})
	fromGuard, toGuard := w.serve(guard.Command(argv, io.Discard))

	direct := exec.CommandContext(b.Context(), argv[0], argv[1:]...)
	toServer, err := direct.StdinPipe()
	check(b, err)
	fromServer, err := direct.StdoutPipe()
	check(b, err)
	check(b, direct.Start())
	b.Cleanup(func() { _ = direct.Wait() }) // the context kills it

	const room = 2 << 20
	hosts := map[string]peer{
		"direct":  {bufio.NewReaderSize(fromServer, room), toServer, b},
		"guarded": {bufio.NewReaderSize(fromGuard, room), toGuard, b},
	}
	for _, size := range []string{"small", "large"} {
		for _, path := range []string{"direct", "guarded"} {
			b.Run(size+"/"+path, func(b *testing.B) {
				host, call := hosts[path], `"id":1,"method":"tools/call","params":{"name":"read","arguments":{"size":"`+size+`"}}`
				host.send(call)
				host.expect("content")
				for b.Loop() {
					host.send(call)
					_, err := host.in.ReadSlice('\n')
					check(b, err)
				}
			})
		}
	}
}
