package oauth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/carded-mcp/carded/internal/loopback"
	"github.com/carded-mcp/carded/internal/oauthclient"
)

const (
	// personPatience is how long a person gets to sign in.
	personPatience = 5 * time.Minute
	callbackPath   = "/callback"
)

// redirectURI leaves out a port of 0, which by RFC 8252 lets a client use any.
func redirectURI(port int) string {
	if port == 0 {
		return "http://127.0.0.1" + callbackPath
	}
	return fmt.Sprintf("http://127.0.0.1:%d%s", port, callbackPath)
}

// browse has a person sign in.
func (h *Handler) browse(ctx context.Context, request oauthclient.Request) (oauthclient.Grant, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, personPatience, errors.New("nobody signed in within five minutes"))
	defer cancel()
	receiver, err := loopback.Listen(ctx, h.config.CallbackPort)
	if err != nil {
		return oauthclient.Grant{}, err
	}
	defer receiver.Close()
	request.RedirectURI = redirectURI(receiver.Port())
	pending, err := h.client.Begin(ctx, request)
	if errors.Is(err, oauthclient.ErrNeedsClient) {
		return oauthclient.Grant{}, fmt.Errorf("%w: give --client-id, or --client-metadata-url if it takes one", err)
	} else if err != nil {
		return oauthclient.Grant{}, err
	}
	callback := loopback.Callback{Path: callbackPath, Parameter: "state", Secret: pending.State}
	answer, err := receiver.Await(ctx, callback, func() { h.config.Browse(pending.URL) })
	if err != nil {
		return oauthclient.Grant{}, err
	}
	return h.client.Finish(ctx, pending, oauthclient.Answer{Code: answer.Code, State: pending.State, Issuer: answer.Issuer})
}
