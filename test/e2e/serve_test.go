package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/trust"
)

func TestAPrivateDatabaseHasOneOwnerAndStopsWithIt(t *testing.T) {
	t.Parallel()
	in := newInstance(t)
	in.start(t)
	in.run(t, exitError, "serve", "--listen", "127.0.0.1:0", "--data-dir", in.dataDir).wantText(t, "in use by another carded")
	in.revoke(t, "https://mcp.acme.example/mcp")

	// PostgreSQL removes this file last, and only when it shuts down.
	pidFile := filepath.Join(in.dataDir, "postgres", "postmaster.pid")
	readFile(t, pidFile)
	if result := in.End(os.Interrupt); result.Status != exitOK {
		t.Errorf("exited %d after Ctrl-C, want 0", result.Status)
	}
	if _, err := os.Stat(pidFile); err == nil {
		t.Error("PostgreSQL was not shut down")
	}

	in.start(t)
	in.wantDecision(t, "https://mcp.acme.example/mcp", trust.Deny, trust.ReasonRevoked)
}

func TestShutdownLetsARequestFinish(t *testing.T) {
	t.Parallel()
	in := serve(t)
	address := strings.TrimPrefix(in.URL, "http://")
	dial := func() (net.Conn, *bufio.Reader) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		noError(t, err)
		t.Cleanup(func() { conn.Close() })
		noError(t, conn.SetDeadline(time.Now().Add(patience)))
		return conn, bufio.NewReader(conn)
	}
	wantStatus := func(answers *bufio.Reader, want int) {
		t.Helper()
		resp, err := http.ReadResponse(answers, nil)
		noError(t, err)
		defer resp.Body.Close()
		if resp.StatusCode != want {
			t.Fatalf("got %s, want %d", resp.Status, want)
		}
	}

	// One request waits for its body. The other connection is idle, and so is
	// closed as soon as the shutdown begins.
	const body = `{"endpoint":"` + exampleEndpoint + `","reason":"at the last moment"}`
	busy, busyAnswers := dial()
	fmt.Fprintf(busy, "POST /v1/revocations HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n", address, in.token)
	fmt.Fprintf(busy, "Content-Type: application/json\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", len(body))
	wantStatus(busyAnswers, http.StatusContinue)
	idle, idleAnswers := dial()
	fmt.Fprintf(idle, "GET /healthz HTTP/1.1\r\nHost: %s\r\n\r\n", address)
	wantStatus(idleAnswers, http.StatusOK)

	status := make(chan int, 1)
	go func() { status <- in.Stop().Status }()
	_, err := io.Copy(io.Discard, idleAnswers)
	noError(t, err)

	fmt.Fprint(busy, body)
	wantStatus(busyAnswers, http.StatusCreated)
	if got := <-status; got != exitOK {
		t.Errorf("exited %d, want 0", got)
	}
}

func TestAGeneratedTokenIsShownOnce(t *testing.T) {
	t.Parallel()
	in := newInstance(t)
	in.token = ""
	in.start(t)
	ctx, cancel := step(t)
	defer cancel()
	export, err := in.Await(ctx, regexp.MustCompile(`export (CARDED_URL=\S+) (CARDED_TOKEN=(\S+))\n`))
	noError(t, err)
	token := export[3]

	in.run(t, exitError, "list").wantText(t, "CARDED_TOKEN")
	in.with(export[1], export[2]).run(t, exitOK, "list")
	if first := in.Stop(); strings.Count(first.Stdout+first.Stderr, token) != 1 {
		t.Errorf("the first start did not show the token exactly once:\n%s%s", first.Stdout, first.Stderr)
	}

	in.start(t)
	in.with("CARDED_TOKEN="+token).run(t, exitOK, "list")
	if second := in.Stop(); strings.Contains(second.Stdout+second.Stderr, "carded_") {
		t.Errorf("the second start showed a token:\n%s%s", second.Stdout, second.Stderr)
	}
}

func TestADatabaseURLReplacesThePrivateDatabase(t *testing.T) {
	t.Parallel()
	in, pub := serve(t), newPublisher(t)
	pub.publish(t)
	in.approve(t, in.addServer(t, pub.URL))
	if _, err := os.Stat(filepath.Join(in.dataDir, "postgres")); err == nil {
		t.Error("a private PostgreSQL was set up all the same")
	}

	// A second replica shares nothing but the database and the signing key.
	replica := newInstance(t, in.flags...)
	replica.run(t, exitError, append([]string{"serve", "--listen", "127.0.0.1:0", "--data-dir", replica.dataDir}, in.flags...)...).wantText(t, "--signing-key")
	replica.flags = append(replica.flags, "--signing-key", filepath.Join(in.dataDir, "signing-key.pem"))
	replica.start(t)
	replica.wantDecision(t, pub.endpoint, trust.Allow, trust.ReasonApproved)
}

// The tests of real sites rely on the flag replacing the harness's variable.
func TestCrawlNetworksKeepTheCrawlerFromOtherAddresses(t *testing.T) {
	t.Parallel()
	in, pub := serve(t, "--crawl-networks", corpusIP+"/32"), newPublisher(t)
	pub.publish(t)
	wantProblem(t, in.add(t, pub.URL), string(fetch.CodeAddressBlocked))
	if requests := pub.Requests(); len(requests) > 0 {
		t.Errorf("the site was asked for %v", requests)
	}
}
