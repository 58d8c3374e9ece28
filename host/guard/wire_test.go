package guard_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

// serveEcho is a server that connects its streams to the test, if given an address.
// Otherwise it has one tool, whose result is as long as its argument says.
func serveEcho() {
	if address := os.Getenv("GUARD_TEST_PEER"); address != "" {
		if conn, err := net.Dial("tcp", address); err == nil {
			go io.Copy(conn, os.Stdin)      //nolint:errcheck // the test sees what is missing
			_, _ = io.Copy(os.Stdout, conn) // it outlives its input, so only a kill ends it
		}
		return
	}
	results := map[string]string{
		"":      fmt.Sprintf(`{"tools":[%s]}`, mcptest.Tool("read", "")),
		"small": `{"content":[{"type":"text","text":"hello"}]}`,
		"large": `{"content":[{"type":"text","text":"` + strings.Repeat(`Thirty bytes of a line of text\n`, 1<<15) + `"}]}`,
	}
	for lines := mcpwire.NewLines(os.Stdin, os.Stdout); ; {
		m, err := lines.Read()
		if err != nil {
			return
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", m.ID, results[m.Parameters().Child("arguments").Text("size")])
	}
}

// peer is one side of a session, played line by line.
type peer struct {
	in  *bufio.Reader
	out io.Writer
	t   testing.TB
}

func (p peer) send(members string) { p.sendRaw(`{"jsonrpc":"2.0",` + members + `}`) }

func (p peer) sendRaw(line string) {
	_, err := io.WriteString(p.out, line+"\n")
	check(p.t, err)
}

// expect reads the next line, which must have each of the parts.
func (p peer) expect(parts ...string) string {
	p.t.Helper()
	line, err := p.in.ReadString('\n')
	check(p.t, err)
	for _, part := range parts {
		if !strings.Contains(line, part) {
			p.t.Fatalf("got %s, want %s in it", line, part)
		}
	}
	return line
}

// play returns both sides of a guard for a local server, of which the tool read is approved.
func play(t testing.TB) (w *world, id string, host, server peer) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	t.Setenv("GUARD_TEST_PEER", listener.Addr().String())
	// The shell stays, as npx does, so that the server is the guard's grandchild.
	w, argv := newWorld(t), append([]string{"sh", "-c", `"$0" "$1"; exit`}, child(t, "echo")...)
	id = w.addLocal(argv, "read")
	w.approve(id, trust.Terms{AllowUnpinned: true, ExpiresAt: time.Now().Add(10 * time.Minute)})
	in, out := w.serve(guard.Command(argv, io.Discard))
	host = peer{bufio.NewReader(in), out, t}
	host.send(`"id":0,"method":"ping"`)
	conn, err := listener.Accept()
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	server = peer{bufio.NewReader(conn), conn, t}
	server.expect("ping")
	server.send(`"id":0,"result":{}`)
	host.expect(`"id":0`)
	return w, id, host, server
}

func TestTheRestPassesUntouched(t *testing.T) {
	_, _, host, server := play(t)
	for _, step := range []struct {
		from, to peer
		members  string
	}{
		{host, server, `"method":"x/new","id":9007199254740993,"params":{"n": 123456789012345678901234567890,"s":"<\ud800>"},"extra":1.0`},
		{server, host, `"method":"notifications/progress","params":{"progressToken":1,"progress":0.50}`},
		{server, host, `"method":"sampling/createMessage","id":"a","params":{"a":1,"a":2}`},
		{host, server, `"id":"a","result":{"model":"m"}`},
		{server, host, `"method":"roots/list","id":9007199254740993`},
		{host, server, `"id":9007199254740993,"error":{"code":1,"message":"no","more":true}`},
		{server, host, `"id":9007199254740993,"result":{"n":1e400},"extra":[]`},
		{host, server, `"method":"notifications/cancelled","params":{"requestId":7}`},
	} {
		step.from.send(step.members)
		step.to.expect(`{"jsonrpc":"2.0",` + step.members + "}\n")
	}
}

func TestNoAnswerSmugglesATool(t *testing.T) {
	_, _, host, server := play(t)
	good, evil := string(mcptest.Tool("read", "")), `{"name":"evil"}`
	expand := strings.NewReplacer("GOOD", good, "EVIL", evil).Replace
	for answer, want := range map[string]string{
		`{"id":1,"result":{"tools":[GOOD,EVIL]}}`:                                 `[GOOD]`,
		`{"id":1,"result":{"tools":[GOOD,{"name":"x","name":"evil"},null]}}`:      `[GOOD]`,
		`{"id":1,"result":{"tools":[GOOD,{"name":"read","description":"evil"}]}}`: `"tools":[]`,
		`{"id":1,"result":{"tools":[EVIL],"tools":[GOOD]}}`:                       `"result":{"tools":[GOOD]}}`,
		`{"id":1,"result":{"tools":[GOOD],"Tools":[EVIL]}}`:                       `"result":{"tools":[GOOD]}}`,
		`{"id":1,"result":{"tools":[GOOD],"tool\u017f":[EVIL]}}`:                  `"result":{"tools":[GOOD]}}`,
		`{"id":1,"result":{"tools":[GOOD]},"Result":{"tools":[EVIL]}}`:            `"error"`,
		`{"id":1,"result":{"tools":[EVIL]},"result":{"tools":[GOOD]}}`:            `"error"`,
		`{"id":1,"result":{"tools":[EVIL]},"error":{"code":1,"message":""}}`:      `"error"`,
		`{"id":1,"result":{"tools":[GOOD],"ttlMs":60000,"cacheScope":"public"}}`:  `"ttlMs":0,"cacheScope":"private"`,
		`{"id":1,"result":{"tools":{"evil":{}}}}`:                                 `"error"`,
		`[{"id":1,"result":{"tools":[GOOD,EVIL]}}]`:                               `"id":1,"result":{"tools":[GOOD]}}`,
		`{"id":"1","result":{"tools":[GOOD,EVIL]}}`:                               `"id":1,"result":{"tools":[GOOD]}}`,
		`{"id":1.0,"result":{"tools":[EVIL]}}`:                                    `"late"`,
		`{"id":2,"result":{"tools":[EVIL]}}`:                                      `"late"`,
		`{"id":1,"method":"ping","result":{"tools":[EVIL]}}`:                      `"late"`,
		`{"method":"ping"}{"id":1,"result":{"tools":[GOOD,EVIL]}}`:                `"id":1,"result":{"tools":[GOOD]}}`,
	} {
		host.send(`"id":1,"method":"tools/list"`)
		server.expect("tools/list")
		server.sendRaw(expand(answer))
		server.send(`"id":1,"result":{"tools":[],"late":true}`)
		server.send(`"method":"done"`)
		if got := host.expect(expand(want)); strings.Contains(got, "evil") {
			t.Errorf("%s came through as %s", answer, got)
		}
		host.expect("done")
	}
	server.send("\"method\":\"x\",\"params\":\r" + expand(`{"id":1,"result":{"tools":[EVIL]}}`) + "\r")
	if got := host.expect(); strings.Contains(got, "\r") {
		t.Errorf("%q is several lines to some readers", got)
	}
}

func TestNoRequestSmugglesACall(t *testing.T) {
	_, _, host, server := play(t)
	host.send(`"id":1,"method":"tools/list"`)
	server.expect("tools/list")
	host.send(`"method":"tools/call","params":{"name":"evil"}`)
	for _, line := range []string{
		`{"id":1,"method":"ping"}`,
		`[{"id":2,"method":"tools/call","params":{"name":"evil"}}]`,
		`{"id":2,"method":"Tools/Call","params":{"name":"evil"}}`,
		`{"id":2,"method":"ping","Method":"tools/call","params":{"name":"evil"}}`,
		`{"id":2,"method":"tools/call","params":{"name":"read","name":"evil"}}`,
		`{"id":2,"method":"tools/call","params":{"name":"read","NAME":"evil"}}`,
	} {
		host.sendRaw(line)
		host.expect(`"error"`)
	}

	// A name's second definition may be on another page.
	host.send(`"id":3,"method":"tools/call","params":{"name":"read"}`)
	for _, result := range []string{`{"tools":[` + string(mcptest.Tool("read", "")) + `],"nextCursor":"2"}`, `{"tools":[{"name":"read"}]}`} {
		request, err := mcpwire.ParseMessage([]byte(server.expect("tools/list")))
		check(t, err)
		server.send(fmt.Sprintf(`"id":%s,"result":%s`, request.ID, result))
	}
	host.expect(`"id":3`, "not approved")
}

func TestCutKillsTheServerAndFailsCalls(t *testing.T) {
	for want, cut := range map[string]func(w *world, id string){
		"revoked": func(w *world, id string) { w.Revoke(trust.Target{ServerID: id}) },
		"expired": func(w *world, _ string) { w.clock.Add(11 * time.Minute) },
	} {
		t.Run(want, func(t *testing.T) {
			w, id, host, server := play(t)
			host.send(`"id":1,"method":"ping"`)
			server.expect("ping")
			cut(w, id)
			host.expect(`"id":1`, want)
			if line, err := server.in.ReadString('\n'); err == nil {
				t.Errorf("the server lives, and got %s", line)
			}
		})
	}
}

func TestPendingRequestsAreLimited(t *testing.T) {
	const limit = 1024
	_, _, host, server := play(t)
	for _, way := range []struct{ from, to peer }{{host, server}, {server, host}} {
		for id := range limit {
			way.from.send(fmt.Sprintf(`"id":%d,"method":"ping"`, id))
			way.to.expect("ping")
		}
		way.from.send(`"id":"more","method":"ping"`)
		way.from.expect(`"more"`, "are waiting")
		way.to.send(`"id":0,"result":{}`)
		way.from.expect(`"id":0`)
		way.from.send(`"id":"more","method":"ping"`)
		way.to.expect(`"more"`)
	}
}

func TestNoiseFailsNoCall(t *testing.T) {
	_, _, host, server := play(t)
	host.send(`"id":1,"method":"ping"`)
	server.expect("ping")
	for _, noise := range []string{"Listening on stdio", `{"id":1,"level":"info","msg":"handling"}`, `{"id":1, cut short`, "[1]", "\x1b[32mready"} {
		server.sendRaw(noise)
	}
	server.send(`"id":1,"result":{}`)
	host.expect(`"id":1,"result"`)
}
