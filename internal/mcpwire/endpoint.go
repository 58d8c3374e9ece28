package mcpwire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
)

// Endpoint is a remote server to which messages are relayed.
type Endpoint struct {
	URL string
	// Header goes with every request.
	Header http.Header
	// HTTP is by default [http.DefaultClient].
	HTTP *http.Client
	// OAuth, if set, signs in when the server asks for that.
	OAuth auth.OAuthHandler
}

// Dial is a [Dialer]. The connection speaks Streamable HTTP or, if the server
// turns that down, HTTP+SSE. It follows no redirect to another address, since that
// would be a server which nobody has decided on.
func (e Endpoint) Dial(lifetime context.Context) (Conn, error) {
	address, err := card.ParseAddress(e.URL)
	if err != nil {
		return nil, err
	}
	client := *cmp.Or(e.HTTP, http.DefaultClient)
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if target, err := card.ParseAddress(next.URL.String()); err != nil || target != address || len(via) > 1 {
			return errors.New("the server redirects to another address")
		}
		return nil
	}
	e.HTTP = &client
	c := &httpConn{endpoint: e, site: address.Site(), incoming: make(chan arrival), calls: map[string]context.CancelFunc{}}
	c.lifetime, c.end = context.WithCancelCause(lifetime)
	return c, nil
}

// do makes a request, and makes it again after signing in if the server asks.
func (c *httpConn) do(ctx context.Context, method, target string, header http.Header, body []byte) (*http.Response, error) {
	signIns := c.signIns.Load()
	resp, err := c.doOnce(ctx, method, target, header, body)
	if err != nil || c.endpoint.OAuth == nil || method == http.MethodDelete || challengeOf(resp) == nil {
		return resp, err
	}
	if err := c.signIn(resp, signIns); err != nil {
		return nil, fmt.Errorf("cannot sign in: %w", err)
	}
	return c.doOnce(ctx, method, target, header, body)
}

// signIn lets requests that were turned away together share one sign-in, which
// goes on even if they are cancelled.
func (c *httpConn) signIn(refusal *http.Response, signIns int64) error {
	defer refusal.Body.Close()
	c.signingIn.Lock()
	defer c.signingIn.Unlock()
	if c.signIns.Load() != signIns {
		return nil
	}
	defer c.signIns.Add(1)
	resource, err := http.NewRequestWithContext(c.lifetime, http.MethodPost, c.endpoint.URL, nil)
	if err != nil {
		return withoutURL(err)
	}
	return c.endpoint.OAuth.Authorize(c.lifetime, resource, refusal)
}

func (c *httpConn) doOnce(ctx context.Context, method, target string, header http.Header, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	maps.Copy(req.Header, c.endpoint.Header)
	maps.Copy(req.Header, header)
	if token := c.token(); token != nil {
		token.SetAuthHeader(req)
	}
	resp, err := c.endpoint.HTTP.Do(req)
	return resp, withoutURL(err)
}

// token returns nil if there is none to be had. The server then asks for sign-in.
func (c *httpConn) token() *oauth2.Token {
	if c.endpoint.OAuth == nil {
		return nil
	}
	source, err := c.endpoint.OAuth.TokenSource(c.lifetime)
	if err != nil || source == nil {
		return nil
	}
	token, err := source.Token()
	if err != nil {
		return nil
	}
	return token
}

// withoutURL keeps a credential in the query out of messages.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
