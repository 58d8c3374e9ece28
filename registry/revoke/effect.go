package revoke

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// Preview is what making or lifting a revocation would do.
type Preview struct {
	*trust.Revocation
	v1.RevocationEffect
	// Described are the effect's servers, with their decisions as they are now.
	Described []v1.Server
	// Others are those that the effect only counts.
	Others []v1.AffectedServer
}

// PreviewRevoking says what [Revoker.Revoke] would do. It stores nothing.
func (r *Revoker) PreviewRevoking(ctx context.Context, actor access.Actor, org string, target trust.Target) (Preview, error) {
	if err := r.gate.Enter(actor, access.Maintain, org); err != nil {
		return Preview{}, err
	}
	revocation, err := r.draft(ctx, actor, org, target)
	if err != nil {
		return Preview{}, err
	}
	return r.preview(ctx, actor, revocation, false)
}

// PreviewLifting says what [Revoker.Lift] would do.
func (r *Revoker) PreviewLifting(ctx context.Context, actor access.Actor, org, id string) (Preview, error) {
	if err := r.gate.Enter(actor, access.Maintain, org); err != nil {
		return Preview{}, err
	}
	revocation, err := r.liftable(actor, org, id)
	if err != nil {
		return Preview{}, err
	}
	if !revocation.LiftedAt.IsZero() {
		return Preview{}, errLifted
	}
	return r.preview(ctx, actor, revocation, true)
}

func (r *Revoker) preview(ctx context.Context, actor access.Actor, revocation *trust.Revocation, lifting bool) (preview Preview, err error) {
	preview.Revocation = actor.Shown(revocation)
	if preview.RevocationEffect, err = r.effect(ctx, actor, revocation, lifting); err != nil {
		return preview, err
	}
	preview.Servers, preview.Others = cutListed(preview.Servers)
	now := r.view.Now()
	err = r.view.Read(now, func(s *view.State) error {
		for _, affected := range preview.Servers {
			if server := s.Catalog.Server(affected.ID); server != nil {
				preview.Described = append(preview.Described, browse.Describe(s, server, cmp.Or(revocation.Org, actor.Home(server)), now))
			}
		}
		return nil
	})
	return preview, err
}

// tell returns a revocation that was just made or lifted, with what follows from that.
func (r *Revoker) tell(ctx context.Context, actor access.Actor, org, id string) (result v1.RevocationResult, err error) {
	var revocation *trust.Revocation
	err = r.view.Read(r.view.Now(), func(s *view.State) error {
		revocation, err = find(s, actor, org, id)
		return err
	})
	if err != nil {
		return result, err
	}
	result.Revocation = *actor.Shown(revocation)
	result.Effect, err = r.effect(ctx, actor, revocation, !revocation.LiftedAt.IsZero())
	result.Effect.Servers, _ = cutListed(result.Effect.Servers)
	return result, err
}

func cutListed(all []v1.AffectedServer) (listed, others []v1.AffectedServer) {
	count := min(len(all), v1.MaxAffectedListed)
	return all[:count], all[count:]
}

// effect compares the decisions with a revocation and without it, on every server that the actor may see.
func (r *Revoker) effect(ctx context.Context, actor access.Actor, revocation *trust.Revocation, lifting bool) (v1.RevocationEffect, error) {
	now := r.view.Now()
	t := tally{actor: actor, revocation: revocation, lifting: lifting, now: now}
	err := r.view.Read(now, func(s *view.State) error {
		t.supposition = s.Catalog.Suppose(revocation)
		return nil
	})
	if err == nil {
		err = r.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
			if !mayName(actor, revocation.Org, server.Owner) {
				return true
			}
			if t.supposition.MayTouch(server) {
				t.count(&s.Catalog, server)
			}
			if t.reached == 0 && t.supposition.SharesSite(server) {
				t.onSite++
			}
			return true
		})
	}
	return t.result(), err
}

// tally adds up a revocation's effect on servers.
type tally struct {
	actor       access.Actor
	revocation  *trust.Revocation
	supposition *trust.Supposition
	lifting     bool
	now         time.Time

	effect v1.RevocationEffect
	// usable counts the servers that hosts may use without the revocation, and unsaid
	// the exceptions beyond the limit.
	usable, unsaid int
	// reached counts the servers that it denies, and denied those that nothing else does.
	reached, denied int
	// onSite counts those on the site of a revoked endpoint, for as long as it has reached none.
	onSite int
}

// orgsOf returns the organisations whose decisions on a server can differ. A publisher learns of none.
func (t *tally) orgsOf(server *trust.Server) []string {
	orgs := []string{cmp.Or(t.revocation.Org, t.actor.Home(server))}
	if t.revocation.Org == view.Everyone && t.actor.Role == v1.Operator {
		for _, baseline := range server.Baselines {
			if baseline.Org != orgs[0] {
				orgs = append(orgs, baseline.Org)
			}
		}
	}
	return orgs
}

func (t *tally) count(catalog *trust.Catalog, server *trust.Server) {
	var touched, changed, usable, denied bool
	var exception string
	for _, org := range t.orgsOf(server) {
		if effect, reached := t.supposition.On(catalog, org, server, t.now); reached {
			changed, usable = changed || effect.Changed, usable || effect.AllowedWithout
			touched, denied = true, denied || effect.NewlyDenied
			exception = cmp.Or(exception, t.exception(server, org, effect))
		}
	}
	if touched {
		t.reached++
	}
	if denied {
		t.denied++
	}
	if usable {
		t.usable++
	}
	if changed {
		t.effect.Total++
		t.effect.Servers = append(t.effect.Servers, v1.AffectedServer{ID: server.ID, Name: server.Name})
	}
	switch {
	case exception == "":
	case len(t.effect.Exceptions) < v1.MaxAffectedListed:
		t.effect.Exceptions = append(t.effect.Exceptions, exception)
	default:
		t.unsaid++
	}
}

// exception says where a server's decisions are not what revoking or lifting suggests.
func (t *tally) exception(server *trust.Server, org string, effect trust.Effect) string {
	name := card.Quote(server.Name)
	if org != view.Everyone {
		name += " in " + org
	}
	switch {
	case t.lifting && effect.AlsoRevoked != "":
		return fmt.Sprintf("%s is still denied. %s", name, effect.AlsoRevoked)
	case !t.lifting && len(effect.AllowedWith) > 0:
		return fmt.Sprintf("%s is still allowed as %s.", name, card.Quote(effect.AllowedWith[0].String()))
	}
	return ""
}

func (t *tally) result() v1.RevocationEffect {
	e := t.effect
	if t.unsaid > 0 {
		e.Exceptions = append(e.Exceptions, fmt.Sprintf("The same holds for %s.", plural.Count(t.unsaid, "other server")))
	}
	servers := plural.Count(e.Total, "listed server")
	switch {
	case t.lifting && e.Total == 0:
		e.Message = "Lifting it frees no listed server."
	case t.lifting && t.actor.Role == v1.Publisher:
		e.Message = fmt.Sprintf("Lifting it frees %s, unless an organisation refuses them itself.", servers)
	case t.lifting:
		e.Message = fmt.Sprintf("Lifting it frees %s, of which hosts may use %d.", servers, t.usable)
	default:
		e.Message = t.whatIsDenied()
	}
	if t.lifting {
		if other := t.supposition.Remaining(cmp.Or(t.revocation.Org, t.actor.Org)); other != "" && len(e.Exceptions) == 0 {
			e.Exceptions = []string{"Hosts are still denied it. " + other}
		}
		return e
	}
	e.Scope = t.revocation.Scope()
	if orgs, private := t.revocation.IsPrivate(); private && t.actor.Role == v1.Operator {
		who := cmp.Or(strings.Join(orgs, ", "), "no organisation")
		e.Scope = append(e.Scope, fmt.Sprintf("It names something private or what may be a key, so it is not on the public list. It is shown to %s.", who))
		if !slices.Contains(orgs, trust.EveryOrg) {
			e.Scope = append(e.Scope, "The registry denies it to all; for another organisation's mirrors to be told, block it in that organisation.")
		}
	}
	return e
}

// whatIsDenied counts only the servers that were not denied before.
func (t *tally) whatIsDenied() string {
	switch already := t.reached - t.denied; {
	case t.reached == 0 && t.onSite > 0:
		return fmt.Sprintf("It denies that one address, which is no listed server's endpoint, and leaves %s on that site untouched. "+
			"Revoke the server itself, or the whole site as an origin (--whole-origin).", plural.Count(t.onSite, "server"))
	case t.reached == 0:
		return "It denies no listed server. It also holds for any that is listed later."
	case t.denied == 0:
		return fmt.Sprintf("It covers %s, denied already.", plural.Count(already, "listed server"))
	case already > 0:
		return fmt.Sprintf("It denies %s, and covers %d more, denied already.", plural.Count(t.denied, "listed server"), already)
	}
	return fmt.Sprintf("It denies %s.", plural.Count(t.denied, "listed server"))
}
