// Package loopback receives the browser at the end of a sign-in, on 127.0.0.1.
package loopback

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/carded-mcp/carded/card"
)

// grace is how long the browser gets to send a request, and to receive the closing page.
const grace = 2 * time.Second

// Receiver holds a port for one sign-in.
type Receiver struct {
	listener net.Listener
	port     int
}

// Listen takes a port, or for 0 a free one. The caller closes the receiver.
func Listen(ctx context.Context, port uint16) (*Receiver, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, err
	}
	return &Receiver{listener, listener.Addr().(*net.TCPAddr).Port}, nil
}

// Port returns the port that was taken.
func (r *Receiver) Port() int { return r.port }

// Close frees the port.
func (r *Receiver) Close() { _ = r.listener.Close() } // Await may have closed it

// Callback tells the answer to one sign-in from all else. Any page or local program
// can reach the port, so a request that does not fit changes nothing.
type Callback struct {
	Path string
	// Parameter names the query parameter, such as state, that must bring back the Secret.
	Parameter, Secret string
}

func (c Callback) fits(r *http.Request) bool {
	values := r.URL.Query()[c.Parameter]
	return r.Method == http.MethodGet && r.URL.Path == c.Path &&
		len(values) == 1 && subtle.ConstantTimeCompare([]byte(values[0]), []byte(c.Secret)) == 1
}

// Answer is what the browser brought back from a sign-in that succeeded.
type Answer struct {
	Code string
	// Issuer is the iss of RFC 9207, if there was one.
	Issuer string
}

// RefusedError is a sign-in that the other side ended. Both texts are theirs, made printable.
type RefusedError struct {
	// Reason is the error parameter, and Description the error_description.
	Reason, Description string
}

// Error leaves out the description, since the text may reach a model.
func (e *RefusedError) Error() string { return "the sign-in was refused: " + card.Quote(e.Reason) }

// Await calls visit, which sends the browser on its way, and returns the first answer
// that fits the callback. It can be called once, and stops listening as it returns.
func (r *Receiver) Await(ctx context.Context, callback Callback, visit func()) (Answer, error) {
	if callback.Secret == "" {
		return Answer{}, fmt.Errorf("the sign-in has no %s, so any page could answer it", callback.Parameter)
	}
	queries := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: grace, Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !callback.fits(request) {
			http.NotFound(w, request)
			return
		}
		writeClosingPage(w, request.URL.Query())
		select {
		case queries <- request.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(r.listener) }() // it ends only by shutDown
	defer shutDown(server)
	visit()
	select {
	case query := <-queries:
		return readAnswer(query)
	case <-ctx.Done():
		return Answer{}, context.Cause(ctx)
	}
}

func readAnswer(query url.Values) (Answer, error) {
	switch {
	case query.Has("error"):
		return Answer{}, &RefusedError{card.Printable(query.Get("error")), card.Printable(query.Get("error_description"))}
	case query.Get("code") == "":
		return Answer{}, errors.New("the browser came back without a code")
	}
	return Answer{Code: query.Get("code"), Issuer: query.Get("iss")}, nil
}

// writeClosingPage writes plain text, so that nothing in the query can become markup.
func writeClosingPage(w http.ResponseWriter, query url.Values) {
	_, err := readAnswer(query)
	if refusal, ok := errors.AsType[*RefusedError](err); ok {
		http.Error(w, "Cannot sign in: "+refusal.Reason, http.StatusForbidden)
	} else if err != nil {
		http.Error(w, "Cannot sign in: "+err.Error(), http.StatusBadRequest)
	} else {
		fmt.Fprintln(w, "You can close this page and go back to carded.")
	}
}

// shutDown lets the closing page reach the browser first.
func shutDown(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		server.Close()
	}
}
