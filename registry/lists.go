package registry

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/carded-mcp/carded/trust"
)

// SignedList is a list as it is served.
type SignedList struct {
	// JWS is the compact serialisation.
	JWS []byte
	// Tag changes whenever JWS does.
	Tag string
}

// listSlot keeps the last list of one kind and audience, so that serving it again
// costs no signature.
type listSlot struct {
	mu sync.Mutex
	SignedList
	revision int64
	keyID    string
	issuedAt time.Time
}

type listKey struct {
	allowlist bool
	org       string
}

// resignDivisor makes every list that is served good for most of its lifetime.
const resignDivisor = 12

var errInDoubt = errorf(Unavailable, "this replica cannot confirm that it is current, so it will not vouch for a list")

// SignedRevocations returns the revocation list of an organisation or, with an
// empty org, the operator's, which is public.
func (r *Registry) SignedRevocations(ctx context.Context, actor Actor, org string) (SignedList, error) {
	if org != everyone {
		if err := r.enter(actor, consult, org); err != nil {
			return SignedList{}, err
		}
	}
	return r.signed(ctx, listKey{org: org}, func(claims trust.Claims, now time.Time) (trust.List, error) {
		var revocations []*trust.Revocation
		err := r.view.read(now, func(s *state) error {
			claims.Sequence, revocations = s.sequenceFloor, s.revocations(org)
			return nil
		})
		return trust.NewRevocationList(claims, revocations), err
	})
}

// SignedAllowlist returns an organisation's approvals and policy, from which
// hosts decide by themselves.
func (r *Registry) SignedAllowlist(ctx context.Context, actor Actor, org string) (SignedList, error) {
	if err := r.enterOrg(actor, consult, org); err != nil {
		return SignedList{}, err
	}
	return r.signed(ctx, listKey{true, org}, func(claims trust.Claims, now time.Time) (trust.List, error) {
		var list *trust.Allowlist
		// The sequence is read first, so the servers are at least as new as it says.
		err := r.view.read(now, func(s *state) error {
			claims.Sequence = s.allowlistMark(org).sequence
			list = s.catalog.NewAllowlist(org, claims)
			return nil
		})
		if err != nil {
			return nil, err
		}
		return list, r.view.scan(ctx, now, 0, func(s *state, server *trust.Server) bool {
			s.catalog.Offer(list, org, server)
			return true
		})
	})
}

// signed returns the current list of a kind, and builds and signs one if need be.
func (r *Registry) signed(ctx context.Context, key listKey, build func(trust.Claims, time.Time) (trust.List, error)) (SignedList, error) {
	// Even a list that is already signed waits for this: the host may just have
	// had a newer one from another replica.
	if err := r.catchUp(ctx); err != nil {
		return SignedList{}, errors.Join(errInDoubt, err)
	}
	stored, _ := r.lists.LoadOrStore(key, new(listSlot))
	slot, _ := stored.(*listSlot)
	slot.mu.Lock()
	defer slot.mu.Unlock()

	now := r.now()
	var revision int64
	var signer trust.Key
	err := r.view.read(now, func(s *state) (err error) {
		if revision = s.revocationMark(key.org).revision; key.allowlist {
			revision = s.allowlistMark(key.org).revision
		}
		signer, err = r.signingKey(s, now)
		return err
	})
	if err != nil {
		return SignedList{}, err
	}
	// Hosts stop believing a key once they have seen its successor at work.
	keyID := signer.Public().KeyID
	if slot.revision == revision && slot.keyID == keyID && now.Sub(slot.issuedAt) < r.config.ListLifetime/resignDivisor {
		return slot.SignedList, nil
	}
	list, err := build(trust.Claims{
		Issuer: r.config.Issuer, Audience: trust.Audience(key.org), IssuedAt: now.Unix(), ExpiresAt: now.Add(r.config.ListLifetime).Unix(),
	}, now)
	if err != nil {
		return SignedList{}, err
	}
	compact, err := signer.Sign(list)
	if err != nil {
		return SignedList{}, err
	}
	slot.SignedList = SignedList{[]byte(compact), trust.ListTag(compact)}
	slot.revision, slot.keyID, slot.issuedAt = revision, keyID, now
	return slot.SignedList, nil
}
