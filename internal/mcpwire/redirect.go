package mcpwire

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"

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
		// Within a session, a GET may well lead to a page for people.
		if keptMethod(next) && (next.Method == http.MethodPost || next.Header.Get(versionHeader) == "") {
			c.noteRedirect(target)
		}
		if err := c.allow(target); err != nil {
			return err
		}
	}
	if len(via) > maxRedirects {
		return fmt.Errorf("the server redirects more than %d times", maxRedirects)
	}
	next.Header.Del("Referer") // it has the endpoint's query
	// Once a stranger has chosen the way, not even the way back gets them.
	if slices.ContainsFunc(append(slices.Clip(via), next), func(hop *http.Request) bool { return !c.entrusts(hop.URL) }) {
		next.Header.Del("Authorization")
		for name := range c.endpoint.Header {
			delete(next.Header, name)
		}
	}
	return nil
}

func (c *httpConn) allow(target card.Address) error {
	if c.endpoint.Follow == nil || !c.endpoint.Follow(target) {
		return &RedirectError{target}
	}
	return nil
}

// noteSession takes the session from the answer to initialize. One that another site
// issued goes on there directly, since its id must not travel between sites.
func (c *httpConn) noteSession(resp *http.Response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.session, c.movedTo = resp.Header.Get(sessionHeader), ""
	if issuer, err := card.ParseAddress(resp.Request.URL.String()); err == nil && issuer.Site() != c.address.Site() {
		c.movedTo = resp.Request.URL.String()
	}
}

// sessionURL returns where the session's requests go, if they still may.
func (c *httpConn) sessionURL() (string, error) {
	c.mu.Lock()
	movedTo := c.movedTo
	c.mu.Unlock()
	if movedTo == "" {
		return c.endpoint.URL, nil
	}
	target, _ := card.ParseAddress(movedTo) // it has been read before
	return movedTo, c.allow(target)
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
	if !c.endpoint.probing {
		return err == nil && target.Site() == c.address.Site()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return err == nil && (target == c.address || target == c.ownPostBack)
}
