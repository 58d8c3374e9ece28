package mcpwire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"golang.org/x/net/publicsuffix"
	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
)

// Endpoint is a remote server.
type Endpoint struct {
	URL string
	// Header goes with every request to the endpoint's own site, and to no other.
	Header http.Header
	// HTTP is by default [http.DefaultClient]. Without a cookie jar of its own, it
	// gets one for each connection, so that a balancer keeps that on one replica.
	HTTP *http.Client
	// OAuth, if set, signs in when the server asks for that. Its token goes where Header does.
	OAuth auth.OAuthHandler
	// Follow says whether a redirect to another address may be followed, and is asked
	// each time. Without it none is. A call that is not followed fails with a [*RedirectError].
	Follow func(card.Address) bool

	// probing keeps Header even from a redirect's target on the same site, reads no message
	// that is too large to store, and listens only to a server that keeps sessions.
	probing bool
	// redirected is told of each other address that the server is found to lead to.
	redirected func(card.Address)
}

// Dial is a [Dialer]. The connection speaks Streamable HTTP or, if the server
// turns that down, HTTP+SSE.
func (e Endpoint) Dial(lifetime context.Context) (Conn, error) {
	address, err := card.ParseAddress(e.URL)
	if err != nil {
		return nil, err
	}
	c := &httpConn{endpoint: e, address: address, client: *cmp.Or(e.HTTP, http.DefaultClient), incoming: make(chan arrival), calls: map[string]*context.CancelFunc{}}
	c.maxBytes = maxMessageBytes
	if e.probing {
		c.maxBytes = card.MaxDocumentBytes
	}
	c.client.CheckRedirect = c.checkRedirect
	if c.client.Jar == nil {
		c.client.Jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	}
	c.lifetime, c.end = context.WithCancelCause(lifetime)
	return c, nil
}

// do makes a request, and makes it again after signing in if the server asks.
func (c *httpConn) do(ctx context.Context, method, target string, header http.Header, body []byte) (*http.Response, error) {
	signIns := c.signIns.Load()
	resp, err := c.doOnce(ctx, method, target, header, body)
	if err != nil || c.endpoint.OAuth == nil || method == http.MethodDelete || challengeOf(resp) == nil || !c.entrusts(resp.Request.URL) {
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
	if header.Get(sessionHeader) != "" {
		var err error
		if target, err = c.sessionURL(); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	if c.entrusts(req.URL) {
		maps.Copy(req.Header, c.endpoint.Header)
		if token := c.token(); token != nil {
			token.SetAuthHeader(req)
			c.noteToken(token.AccessToken)
		}
	}
	maps.Copy(req.Header, header)
	resp, err := c.client.Do(req)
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
