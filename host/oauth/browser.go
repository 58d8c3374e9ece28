package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"time"

	"github.com/carded-mcp/carded/internal/loopback"
	"github.com/carded-mcp/carded/internal/oauthclient"
)

const (
	// personPatience is how long a person gets to sign in.
	personPatience     = 5 * time.Minute
	defaultRedirectURI = "http://127.0.0.1/callback"
)

// loopbackURI has the host, the port and the path.
var loopbackURI = regexp.MustCompile(`^http://(127\.0\.0\.1|localhost)(?::(\d+))?(/[\w./~-]*)?$`)

// CheckRedirectURI says whether a handler can receive the browser at a URI.
func CheckRedirectURI(uri string) error {
	_, err := Config{RedirectURI: uri}.redirect()
	return err
}

// redirect is where the browser is sent back to.
type redirect struct {
	host, path string
	port       uint16
}

func (c Config) redirect() (redirect, error) {
	if parts := loopbackURI.FindStringSubmatch(cmp.Or(c.RedirectURI, defaultRedirectURI)); parts != nil {
		if port, err := strconv.ParseUint(cmp.Or(parts[2], "0"), 10, 16); err == nil {
			return redirect{parts[1], parts[3], cmp.Or(uint16(port), c.CallbackPort)}, nil
		}
	}
	return redirect{}, errors.New("the redirect URI must be http://127.0.0.1 or http://localhost, with at most a port and a path")
}

// uri leaves out a port of 0, which by RFC 8252 lets a client use any.
func (r redirect) uri(port int) string {
	if port == 0 {
		return "http://" + r.host + r.path
	}
	return "http://" + net.JoinHostPort(r.host, strconv.Itoa(port)) + r.path
}

// browse has a person sign in.
func (h *Handler) browse(ctx context.Context, request oauthclient.Request) (oauthclient.Grant, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, personPatience, errors.New("nobody signed in within five minutes"))
	defer cancel()
	receiver, err := loopback.Listen(ctx, h.redirect.port)
	if err != nil {
		return oauthclient.Grant{}, err
	}
	defer receiver.Close()
	request.RedirectURI = h.redirect.uri(receiver.Port())
	pending, err := h.client.Begin(ctx, request)
	if errors.Is(err, oauthclient.ErrNeedsClient) {
		return oauthclient.Grant{}, fmt.Errorf("%w: give --client-id, or --client-metadata-url if it takes one", err)
	} else if err != nil {
		return oauthclient.Grant{}, err
	}
	callback := loopback.Callback{Path: cmp.Or(h.redirect.path, "/"), Parameter: "state", Secret: pending.State}
	answer, err := receiver.Await(ctx, callback, func() { h.config.Browse(pending.URL) })
	if err != nil {
		return oauthclient.Grant{}, err
	}
	return h.client.Finish(ctx, pending, oauthclient.Answer{Code: answer.Code, State: pending.State, Issuer: answer.Issuer})
}
