package oauth

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/oauthclient"
)

// Hold returns a handler that signs in only as an approval allows, and otherwise fails
// with a [*HeldError]. A guard does this to the handler that it is given.
//
// A [Handler] is held at every step. Any other chooses its own issuer and scopes, so it
// is called only if all that the server names is approved. A server could tell it
// something else a moment later, and the tokens that it already has are not checked.
func Hold(handler auth.OAuthHandler, approval Approval) auth.OAuthHandler {
	if handler == nil {
		return nil
	}
	return held{handler, approval}
}

type held struct {
	handler  auth.OAuthHandler
	approval Approval
}

func (h held) TokenSource(ctx context.Context) (oauth2.TokenSource, error) {
	return h.handler.TokenSource(context.WithValue(ctx, approvalKey{}, h.approval))
}

func (h held) Authorize(ctx context.Context, request *http.Request, refusal *http.Response) error {
	if _, ours := h.handler.(*Handler); !ours {
		if err := h.checkAhead(ctx, request.URL.String(), refusal); err != nil {
			refusal.Body.Close()
			return err
		}
	}
	return h.handler.Authorize(context.WithValue(ctx, approvalKey{}, h.approval), request, refusal)
}

func (h held) checkAhead(ctx context.Context, endpoint string, refusal *http.Response) error {
	challenge, wanted := readChallenge(refusal)
	server, err := card.ParseAddress(endpoint)
	if err != nil || !wanted {
		return err
	}
	resource, err := oauthclient.Client{}.Discover(ctx, endpoint, challenge)
	if err != nil {
		return err
	}
	named, now := offerOf(resource, challenge), h.approval.limitsOn(server)
	approvesAll := func(l limits) bool {
		part, _ := l.approved(named)
		return len(part.issuers) == len(named.issuers) && len(part.scopes) == len(named.scopes)
	}
	if unapproved := now.noteUnapproved(named); !now.permit.Monitored && !approvesAll(now) {
		return &HeldError{unapproved, approvesAll, server}
	}
	return nil
}
