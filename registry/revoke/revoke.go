// Package revoke makes, lifts and lists revocations. Making or lifting one uses only the
// urgent connections, and waits for no crawl.
package revoke

import (
	"cmp"
	"context"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Revoker manages revocations.
type Revoker struct {
	store  *store.Store
	view   *view.View
	gate   *access.Gate
	alerts *alert.Alerts
	trail  *trail.Trail
}

// New returns a revoker that announces revocations through alerts.
func New(db *store.Store, v *view.View, gate *access.Gate, alerts *alert.Alerts, t *trail.Trail) *Revoker {
	return &Revoker{db, v, gate, alerts, t}
}

// Revoke denies a target for one organisation or, with an empty org, for all. If the same
// maker has revoked it already, that revocation is the result.
func (r *Revoker) Revoke(ctx context.Context, actor access.Actor, org string, request v1.RevocationRequest) (result v1.RevocationResult, err error) {
	if err := cmp.Or(r.gate.Enter(actor, access.Maintain, org), failure.CheckWhy(request.Note, request.Reason, true), r.gate.ThrottlePublisher(actor)); err != nil {
		return result, err
	}
	revocation, err := r.draft(ctx, actor, org, request.Target)
	if err != nil {
		return result, err
	}
	revocation.ID, revocation.Reason, revocation.RevokedAt = ids.New("rev"), request.Reason, r.view.Now()
	id := revocation.ID
	err = r.view.WriteUrgently(ctx, func(tx *store.Tx) error {
		repeats, err := tx.LockRepeats(ctx, revocation)
		if len(repeats) > 0 {
			id = repeats[0].ID
		} else if err == nil {
			err = r.add(ctx, tx, actor, revocation, request.Note)
		}
		return err
	})
	if err != nil {
		return result, err
	}
	result, err = r.tell(ctx, actor, org, id)
	result.Repeated = id != revocation.ID
	return result, err
}

func (r *Revoker) add(ctx context.Context, tx *store.Tx, actor access.Actor, revocation *trust.Revocation, note string) error {
	if err := r.announce(ctx, tx, revocation); err != nil {
		return err
	}
	if err := tx.AddRevocation(ctx, *revocation, actor.Name); err != nil {
		return err
	}
	act := trail.Act{Org: revocation.Org, Action: trail.RevocationAdded, Subject: revocation.ID, Note: cmp.Or(note, revocation.Reason)}
	return trail.Record(tx, r.view.Now(), actor, act, withoutReach(revocation))
}

// withoutReach is a revocation for alerts and the trail, which would not follow as its reach grew.
func withoutReach(r *trust.Revocation) *trust.Revocation {
	bare := *r
	bare.Addresses, bare.Launches, bare.Versions, bare.Borrowed = nil, nil, nil, nil
	return &bare
}

// announce alerts the organisations that a revocation holds for and that may know of it. Anyone
// can be a publisher, so a publisher's goes only to those who approved what it reaches.
func (r *Revoker) announce(ctx context.Context, tx *store.Tx, revocation *trust.Revocation) (err error) {
	var approving []string
	if revocation.Publisher != "" {
		if approving, err = tx.OrgsApproving(ctx, revocation.Publisher, revocation.Target); err != nil {
			return err
		}
	}
	return r.alerts.AnnounceEach(ctx, tx, revocation.Org, v1.EventRevoked, func(org string) *v1.Alert {
		shown := revocation.ShownTo(org)
		if shown == nil || revocation.Publisher != "" && !slices.Contains(approving, org) {
			return nil
		}
		return &v1.Alert{Message: shown.Explanation(org).Message, Revocation: withoutReach(shown)}
	})
}

// Lift ends a revocation and its repeats, and records who did so and why.
func (r *Revoker) Lift(ctx context.Context, actor access.Actor, org, id string, request v1.LiftRequest) (result v1.RevocationResult, err error) {
	if err := cmp.Or(r.gate.Enter(actor, access.Maintain, org), failure.CheckWhy(request.Note, request.Reason, true), r.gate.ThrottlePublisher(actor)); err != nil {
		return result, err
	}
	// Another replica may have made it a moment ago.
	if err := r.view.CatchUpUrgently(ctx); err != nil {
		return result, err
	}
	revocation, err := r.liftable(actor, org, id)
	if err != nil {
		return result, err
	}
	err = r.view.WriteUrgently(ctx, func(tx *store.Tx) error {
		repeats, err := tx.LockRepeats(ctx, revocation)
		if err == nil && !slices.ContainsFunc(repeats, func(repeat *trust.Revocation) bool { return repeat.ID == id }) {
			return errLifted
		}
		for i := 0; i < len(repeats) && err == nil; i++ {
			err = r.lift(ctx, tx, actor, repeats[i], request)
		}
		return err
	})
	if err != nil {
		return result, err
	}
	return r.tell(ctx, actor, org, id)
}

var errLifted = failure.New(failure.Conflict, "the revocation has been lifted already")

// liftable returns, with all of its reach, a revocation that is the actor's to lift.
func (r *Revoker) liftable(actor access.Actor, org, id string) (found *trust.Revocation, err error) {
	err = r.view.Read(r.view.Now(), func(s *view.State) error {
		if found, err = find(s, actor, org, id); err != nil {
			return err
		}
		return actor.MayLift(s, found)
	})
	return found, err
}

func (r *Revoker) lift(ctx context.Context, tx *store.Tx, actor access.Actor, revocation *trust.Revocation, request v1.LiftRequest) error {
	if err := r.view.Read(r.view.Now(), func(s *view.State) error { return actor.MayLift(s, revocation) }); err != nil {
		return err
	}
	act := trail.Act{Org: revocation.Org, Action: trail.RevocationLifted, Subject: revocation.ID, Note: cmp.Or(request.Note, request.Reason)}
	if err := tx.LiftRevocation(ctx, revocation.ID, actor.Name, act.Note); err != nil {
		return err
	}
	return trail.Record(tx, r.view.Now(), actor, act, trail.Lifting{Target: revocation.Target, Reason: request.Reason})
}
