package mcpwire

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/carded-mcp/carded/card"
)

func (c *httpConn) legacyTarget() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.postBack
}

// openLegacy reports whether the server speaks HTTP+SSE, and if so goes over to
// that. The context bounds only the wait.
func (c *httpConn) openLegacy(ctx context.Context) bool {
	opened := make(chan bool, 1)
	go func() {
		defer close(opened)
		resp, err := c.do(c.lifetime, http.MethodGet, c.endpoint.URL, c.header(eventStream), nil)
		if err != nil {
			return
		}
		defer resp.Body.Close()
		if !isEventStream(resp) {
			return
		}
		for e := range events(resp.Body) {
			if e.isMessage() {
				c.deliver(ParseMessage(e.data))
			} else if e.name == "endpoint" && c.legacyTarget() == "" {
				if !c.setPostBack(resp.Request.URL, string(e.data)) {
					return
				}
				c.noteRedirects(resp)
				opened <- true
				defer c.end(ErrSessionGone)
			}
		}
	}()
	select {
	case ok := <-opened:
		return ok
	case <-ctx.Done():
		return false
	}
}

// setPostBack refuses another site than the stream's, which would get our headers and the host's calls.
func (c *httpConn) setPostBack(base *url.URL, reference string) bool {
	target, err := base.Parse(strings.TrimSpace(reference))
	if err != nil {
		return false
	}
	address, err := card.ParseAddress(target.String())
	if stream, _ := card.ParseAddress(base.String()); err != nil || address.Site() != stream.Site() {
		return false
	}
	entrusted := c.entrusts(base)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.postBack = target.String()
	if entrusted {
		c.ownPostBack = address
	}
	return true
}
