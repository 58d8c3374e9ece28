package account

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

// receiverGrace is how long the browser gets to send a request, and to receive the
// closing page.
const receiverGrace = 2 * time.Second

// A codeReceiver is the page on loopback to which the registry sends the browser.
type codeReceiver struct {
	port      int
	challenge string
	server    *http.Server
	answers   chan url.Values
}

func listenForCode(ctx context.Context, challenge string) (*codeReceiver, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &codeReceiver{port: listener.Addr().(*net.TCPAddr).Port, challenge: challenge, answers: make(chan url.Values, 1)}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: receiverGrace}
	go func() { _ = r.server.Serve(listener) }() // it ends only by close
	return r, nil
}

// ServeHTTP takes the first answer to this sign-in. Any page can reach the port,
// so a request without the challenge changes nothing.
func (r *codeReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	answer := request.URL.Query()
	if answer.Get("challenge") != r.challenge {
		http.NotFound(w, request)
		return
	}
	if answer.Has("error") {
		http.Error(w, "Cannot sign in: "+answer.Get("error"), http.StatusForbidden)
	} else {
		fmt.Fprintln(w, "You can close this page and go back to carded.")
	}
	select {
	case r.answers <- answer:
	default:
	}
}

// wait returns the one-time code.
func (r *codeReceiver) wait(ctx context.Context) (string, error) {
	select {
	case answer := <-r.answers:
		if answer.Has("error") {
			return "", errors.New(answer.Get("error"))
		}
		return answer.Get("code"), nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (r *codeReceiver) close() {
	ctx, cancel := context.WithTimeout(context.Background(), receiverGrace)
	defer cancel()
	if r.server.Shutdown(ctx) != nil {
		r.server.Close()
	}
}
