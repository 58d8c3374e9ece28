package mcpwire

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
)

// endpointEvent starts a stream of HTTP+SSE, and says where to post messages.
const endpointEvent = "endpoint"

func (c *httpConn) legacyTarget() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.postBack
}

// fallBack sends a message again over HTTP+SSE, if it is initialize and failed as a POST
// to such an endpoint would. Otherwise it returns the failure.
func (c *httpConn) fallBack(ctx context.Context, m Message, failure error) error {
	if m.Method != MethodInitialize || c.legacyTarget() != "" || !IsRefusal(failure) && !errors.Is(failure, errNotMCP) {
		return failure
	}
	opened := make(chan error, 1)
	go c.readLegacy(opened)
	select {
	case err := <-opened:
		if err == nil {
			return c.post(ctx, m)
		} else if IsRefusal(err) || errors.Is(err, errNotMCP) {
			return failure
		}
		return err // sign-in or an outage leaves open what the endpoint is
	case <-ctx.Done():
		return ctx.Err()
	}
}

// readLegacy says on opened whether the server speaks HTTP+SSE, and if so relays its stream.
func (c *httpConn) readLegacy(opened chan<- error) {
	ctx, cancel := context.WithCancel(c.lifetime)
	defer cancel()
	resp, err := c.do(ctx, http.MethodGet, c.endpoint.URL, c.header(eventStream), nil)
	if err != nil {
		opened <- err
		return
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		opened <- c.statusError(resp)
		return
	} else if !isEventStream(resp) {
		opened <- errNotMCP
		return
	}
	silence := time.AfterFunc(streamPatience, cancel)
	defer silence.Stop()
	ended := ErrSessionGone
	for e, err := range events(resp.Body, c.maxBytes) {
		switch started := c.legacyTarget() != ""; {
		case isUnreadable(err):
			ended = err
		case started && e.isMessage():
			c.relay(Message{}, e.data, resp)
		case !started && e.name == endpointEvent:
			if err := c.setPostBack(resp.Request.URL, string(e.data)); err != nil {
				opened <- err
				return
			}
			silence.Stop()
			c.noteRedirects(resp)
			opened <- nil
		}
	}
	if c.legacyTarget() == "" {
		opened <- errNotMCP
		return
	}
	c.end(ended)
}

// setPostBack refuses another site than the stream's, which would get the host's calls.
// The probe has none to give away, so it goes there too, without its header.
func (c *httpConn) setPostBack(stream *url.URL, reference string) error {
	target, err := stream.Parse(strings.TrimSpace(reference))
	if err != nil {
		return errNotMCP
	}
	address, err := card.ParseAddress(target.String())
	if err != nil {
		return errNotMCP
	}
	home, _ := card.ParseAddress(stream.String()) // it has been asked, so it is one
	foreign := address.Site() != home.Site()
	if foreign && !c.endpoint.probing {
		return errors.New("the server wants its messages sent to another site, " + card.Quote(address.Site()))
	}
	entrusted := !foreign && c.entrusts(stream)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.postBack = target.String()
	if entrusted {
		c.ownPostBack = address
	}
	return nil
}
