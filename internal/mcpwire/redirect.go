package mcpwire

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/carded-mcp/carded/card"
)

const maxRedirects = 5

// RedirectError is a redirect that [Endpoint.Follow] did not allow.
type RedirectError struct{ Target card.Address }

// Error leaves out the target's query, which may repeat a credential from the endpoint's.
func (e *RedirectError) Error() string {
	return "the server redirects to another address, " + card.Quote(e.Target.Site()+e.Target.Path)
}

// checkRedirect is the client's CheckRedirect. Another spelling of the address that was
// asked, such as one with a trailing slash, is always followed.
func (c *httpConn) checkRedirect(next *http.Request, via []*http.Request) error {
	target, err := card.ParseAddress(next.URL.String())
	if err != nil {
		return fmt.Errorf("the server redirects, but %w", err)
	}
	if c.isElsewhere(target) {
		if keptMethod(next) {
			c.noteRedirect(target)
		}
		if c.endpoint.Follow == nil || !c.endpoint.Follow(target) {
			return &RedirectError{target}
		}
	}
	if len(via) > maxRedirects {
		return fmt.Errorf("the server redirects more than %d times", maxRedirects)
	}
	next.Header.Del("Referer") // it has the endpoint's query
	if !c.entrusts(next.URL) {
		next.Header.Del("Authorization")
		for name := range c.endpoint.Header {
			delete(next.Header, name)
		}
	}
	return nil
}

// keptMethod reports whether only 307 and 308 led to a request. Any other redirect turns a
// POST into a GET, and most often leads to a page for people.
func keptMethod(req *http.Request) bool {
	for ; req.Response != nil; req = req.Response.Request {
		if code := req.Response.StatusCode; code != http.StatusTemporaryRedirect && code != http.StatusPermanentRedirect {
			return false
		}
	}
	return true
}

// noteRedirects notes every hop on the way to a response that has proved to be MCP.
func (c *httpConn) noteRedirects(resp *http.Response) {
	for req := resp.Request; req.Response != nil; req = req.Response.Request {
		if target, err := card.ParseAddress(req.URL.String()); err == nil && c.isElsewhere(target) {
			c.noteRedirect(target)
		}
	}
}

func (c *httpConn) noteRedirect(target card.Address) {
	if c.endpoint.redirected != nil {
		c.endpoint.redirected(target)
	}
}

// isElsewhere reports whether an address is neither the endpoint nor its post-back.
func (c *httpConn) isElsewhere(target card.Address) bool {
	postBack, _ := card.ParseAddress(c.legacyTarget()) // without one, it equals no address
	return target != c.address && target != postBack
}

// entrusts reports whether the endpoint's header and token may go to a URL.
func (c *httpConn) entrusts(to *url.URL) bool {
	target, err := card.ParseAddress(to.String())
	if !c.endpoint.confined {
		return err == nil && target.Site() == c.address.Site()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return err == nil && (target == c.address || target == c.ownPostBack)
}
