//go:build linux || darwin

package faults

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

// open starts a request by hand, up to the end of its usual headers.
func (r *replica) open(method, path string) net.Conn {
	r.t.Helper()
	address := strings.TrimPrefix(r.URL, "http://")
	conn, err := net.Dial("tcp", address)
	noError(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	noError(r.t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n", method, path, address, r.client.Token)
	noError(r.t, err)
	return conn
}

func TestSlowClientsHoldUpNoOther(t *testing.T) {
	t.Parallel()
	r := newFleet(t, pgtest.URL(t)).start()
	endpoint := r.allowed()
	var dripping []net.Conn
	for range 50 { // more than there are connections to the database
		dripping = append(dripping, r.open(http.MethodGet, "/v1/servers"))
		_, err := io.WriteString(r.open(http.MethodPost, "/v1/revocations"), "Content-Length: 1000\r\n\r\n{")
		noError(t, err)
	}
	repeat(t, func() {
		for _, conn := range dripping {
			_, _ = io.WriteString(conn, "Slow: yes\r\n") // it fails once the client is dropped
		}
		time.Sleep(500 * time.Millisecond)
	})

	noError(t, r.revoke(endpoint))
	r.awaitRevoked(endpoint)
	for _, conn := range dripping {
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal("a client that never ends its headers keeps its connection")
		}
	}
}

func TestRequestsWithoutEndAreRefused(t *testing.T) {
	t.Parallel()
	r := newFleet(t, pgtest.URL(t)).start()
	endpoint := r.allowed()
	filler := strings.Repeat("a", 1<<12)
	const chunked = "Transfer-Encoding: chunked\r\n\r\n"
	chunk := "1000\r\n" + filler + "\r\n"
	for _, request := range []struct {
		method, path, start, repeated string
		want                          int
	}{
		{http.MethodGet, "/v1/servers", "", "Filler: " + filler + "\r\n", http.StatusRequestHeaderFieldsTooLarge},
		{http.MethodPost, "/v1/revocations", "Content-Length: 1000000000000\r\n\r\n", filler, http.StatusRequestEntityTooLarge},
		{http.MethodPost, "/v1/origins", chunked, chunk, http.StatusRequestEntityTooLarge},
		{http.MethodPost, "/v1/imports", chunked, chunk, http.StatusRequestEntityTooLarge},
		{http.MethodPost, orgPath + "/reports", chunked, chunk, http.StatusRequestEntityTooLarge},
		{http.MethodPut, orgPath + "/policy", chunked, chunk, http.StatusRequestEntityTooLarge},
	} {
		conn := r.open(request.method, request.path)
		go func() {
			for _, err := io.WriteString(conn, request.start); err == nil; {
				_, err = io.WriteString(conn, request.repeated)
			}
		}()
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		noError(t, err)
		conn.Close()
		resp.Body.Close()
		if resp.StatusCode != request.want {
			t.Errorf("%s got %d, want %d", request.path, resp.StatusCode, request.want)
		}
	}
	if !r.allows(endpoint) {
		t.Error("decisions stopped")
	}
}
