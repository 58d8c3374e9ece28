package policies

import (
	"context"
	"fmt"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/policy"
)

// PinSigner puts the signer of the version that an admin is looking at into the policy, so
// that its harmless releases are approved without a person. Doing so again changes nothing.
func (p *Policies) PinSigner(ctx context.Context, actor access.Actor, org string, pin v1.SignerPin) (v1.PinnedSigner, error) {
	server, err := p.gate.CuratedServer(actor, org, pin.ServerID)
	if err != nil {
		return v1.PinnedSigner{}, err
	}
	signature := server.Signature
	pinned := v1.PinnedSigner{Signer: trust.PatternOf(signature)}
	switch who := signature.Signer; {
	case server.Digest != pin.Digest:
		return pinned, failure.New(failure.Conflict, "the server has changed since it was shown: look at its signer again")
	case signature.Status != card.Valid:
		return pinned, failure.New(failure.Invalid, "there is no signer to pin, since it is %s", signature.Status)
	case strings.Contains(who.Issuer+who.Subject+who.Repository+who.Workflow+signature.Ref, "*"):
		return pinned, failure.New(failure.Invalid, "the signer's name has a *, which in a policy would stand for others too")
	case p.view.Policy(org).Pins(signature):
		pinned.Message = "The policy names the signer " + card.Quote(who.String()) + " already."
		return pinned, nil
	}
	current, err := p.Current(ctx, actor, org)
	if err != nil {
		return pinned, err
	}
	text, err := policy.WithSigner([]byte(current.Text), pinned.Signer)
	if err != nil {
		return pinned, failure.New(failure.Invalid, "the policy in force cannot be edited: %v", err)
	}
	stored, err := p.Set(ctx, actor, org, Change{Text: text, Note: "Pinned the signer of " + card.Quote(server.Name), Replaces: &current.Version})
	pinned.Message = fmt.Sprintf("Version %d of the policy names %s under auto_approve, for all that it signs.", stored.Version, card.Quote(signature.String()))
	return pinned, err
}
