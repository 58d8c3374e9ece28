package revoke

import (
	"context"
	"errors"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// RevokeFor revokes a package without a person, in the caller's transaction, and reports
// whether it did. It does nothing if the cause has a revocation, even one that a person has
// lifted. The audit trail names the part of the registry that is given as by.
func (r *Revoker) RevokeFor(ctx context.Context, tx *store.Tx, by string, cause store.Cause, reason string) (bool, error) {
	return r.revokeFor(ctx, tx, by, cause, reason, true)
}

// RevokeQuietlyFor is [Revoker.RevokeFor] without an alert, for one more release of a cause that has had one.
func (r *Revoker) RevokeQuietlyFor(ctx context.Context, tx *store.Tx, by string, cause store.Cause, reason string) (bool, error) {
	return r.revokeFor(ctx, tx, by, cause, reason, false)
}

func (r *Revoker) revokeFor(ctx context.Context, tx *store.Tx, by string, cause store.Cause, reason string, announce bool) (bool, error) {
	target, err := canonicalCause(&cause)
	if err != nil {
		return false, err
	}
	// Most calls are repeats, and this spares them the lock.
	if _, err := tx.AutomaticRevocation(ctx, cause); !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	revocation := trust.Revocation{ID: ids.New("rev"), Org: cause.Org, Cause: cause.Key, Target: target, Reason: reason, RevokedAt: r.view.Now()}
	if claimed, err := tx.ClaimCause(ctx, cause, revocation.ID); !claimed {
		return false, err
	}
	if announce {
		if err := r.announce(ctx, tx, &revocation); err != nil {
			return false, err
		}
	}
	if err := tx.AddRevocation(ctx, revocation, by); err != nil {
		return false, err
	}
	act := trail.Act{Org: cause.Org, Action: trail.RevocationAdded, Subject: revocation.ID, Note: reason}
	return true, trail.Record(tx, r.view.Now(), access.Actor{Name: by}, act, revocation)
}

// LiftFor lifts what [Revoker.RevokeFor] made for a cause that has ended, and reports whether
// that was in force. Other revocations of the same package stay.
func (r *Revoker) LiftFor(ctx context.Context, tx *store.Tx, by string, cause store.Cause, reason string) (bool, error) {
	target, err := canonicalCause(&cause)
	if err != nil {
		return false, err
	}
	id, err := tx.ReleaseCause(ctx, cause)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := tx.LiftRevocation(ctx, id, by, reason); err != nil {
		return false, err
	}
	act := trail.Act{Org: cause.Org, Action: trail.RevocationLifted, Subject: id, Note: reason}
	return true, trail.Record(tx, r.view.Now(), access.Actor{Name: by}, act, trail.Lifting{Target: target, Reason: reason})
}

// canonicalCause gives a cause's package its one spelling, and returns it as a target.
func canonicalCause(cause *store.Cause) (trust.Target, error) {
	target, err := trust.Target{Package: cause.Package}.Canonical()
	cause.Package = target.Package
	return target, err
}
