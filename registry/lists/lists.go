// Package lists serves what hosts decide from by themselves: the signed lists and
// statements, the keys that sign them, and streams that follow their changes.
package lists

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

// Config says how lists are signed.
type Config struct {
	// Issuer is the registry's URL.
	Issuer string
	// Lifetime is how long a list is valid.
	Lifetime time.Duration
	// KeyFile holds the keys. It is created for a new database.
	KeyFile string
	// KeyOverlap is how long a new key is published before it signs.
	KeyOverlap time.Duration
}

// Lists signs lists.
type Lists struct {
	store  *store.Store
	view   *view.View
	gate   *access.Gate
	config Config
	keys   keyring

	mu    sync.Mutex
	slots map[listKey]*listSlot
}

// New loads the signing keys, and records any that are new to the database.
func New(ctx context.Context, db *store.Store, v *view.View, gate *access.Gate, config Config) (*Lists, error) {
	l := &Lists{store: db, view: v, gate: gate, config: config, slots: map[listKey]*listSlot{}}
	return l, l.loadKeys(ctx)
}

// List is a list as it is served.
type List struct {
	// JWS is the compact serialisation.
	JWS []byte
	// Tag changes whenever JWS does.
	Tag string
}

// listSlot keeps the last list of one kind and audience, so that serving it again
// costs no signature.
type listSlot struct {
	mu sync.Mutex
	signature
	revision int64
}

// signature is a list with the key and the time of its signing.
type signature struct {
	List
	keyID    string
	issuedAt time.Time
}

func sign(signer signed.Key, list signed.List, now time.Time) (signature, error) {
	compact, err := signer.Sign(list)
	return signature{List{[]byte(compact), signed.Tag(compact)}, signer.ID(), now}, err
}

// mayServe reports whether a list whose content is current need not be signed again. Hosts
// stop believing a key once they have seen its successor at work.
func (l *Lists) mayServe(last signature, signer signed.Key, now time.Time) bool {
	return last.keyID == signer.ID() && now.Sub(last.issuedAt) < l.config.Lifetime/resignDivisor
}

func (l *Lists) claims(org string, now time.Time) signed.Claims {
	return signed.Claims{Issuer: l.config.Issuer, Audience: signed.Audience(org), IssuedAt: now.Unix(), ExpiresAt: now.Add(l.config.Lifetime).Unix()}
}

type listKey struct {
	allowlist bool
	org       string
}

// resignDivisor makes every list that is served good for most of its lifetime.
const resignDivisor = 12

var errInDoubt = failure.New(failure.Unavailable, "this replica cannot confirm that it is current, so it will not vouch for a list")

// Revocations returns the revocation list of an organisation or, with an
// empty org, the operator's, which is public.
func (l *Lists) Revocations(ctx context.Context, actor access.Actor, org string) (List, error) {
	if org != view.Everyone {
		if err := l.gate.Enter(actor, access.Consult, org); err != nil {
			return List{}, err
		}
	}
	return l.current(ctx, listKey{org: org}, func(claims signed.Claims, now time.Time) (signed.List, error) {
		var revocations []*trust.Revocation
		err := l.view.Read(now, func(s *view.State) error {
			claims.Sequence, revocations = s.RevocationMark(org).Sequence, s.Catalog.Revocations(org)
			return nil
		})
		return signed.NewRevocationList(claims, revocations), err
	})
}

// Allowlist returns an organisation's approvals and policy, from which
// hosts decide by themselves.
func (l *Lists) Allowlist(ctx context.Context, actor access.Actor, org string) (List, error) {
	if err := l.gate.EnterOrg(actor, access.Consult, org); err != nil {
		return List{}, err
	}
	return l.current(ctx, listKey{true, org}, func(claims signed.Claims, now time.Time) (signed.List, error) {
		var list *signed.Allowlist
		// The sequence is read first, so the servers are at least as new as it says.
		err := l.view.Read(now, func(s *view.State) error {
			claims.Sequence = s.AllowlistMark(org).Sequence
			list = &signed.Allowlist{Claims: claims, Snapshot: *s.Catalog.NewSnapshot(org, time.Unix(claims.ExpiresAt, 0))}
			return nil
		})
		if err != nil {
			return nil, err
		}
		return list, l.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
			s.Catalog.Offer(&list.Snapshot, org, server)
			return true
		})
	})
}

// current returns the current list of a kind, and builds and signs one if need be.
func (l *Lists) current(ctx context.Context, key listKey, build func(signed.Claims, time.Time) (signed.List, error)) (List, error) {
	// Even a list that is already signed waits for this: the host may just have
	// had a newer one from another replica.
	catchUp := l.view.CatchUpUrgently
	if key.allowlist {
		catchUp = l.view.CatchUp
	}
	if err := catchUp(ctx); err != nil {
		return List{}, errors.Join(errInDoubt, err)
	}
	slot := l.slot(key)
	slot.mu.Lock()
	defer slot.mu.Unlock()

	now := l.view.Now()
	var revision int64
	var signer signed.Key
	err := l.view.Read(now, func(s *view.State) (err error) {
		revision = s.RevocationMark(key.org).Revision
		if key.allowlist {
			revision = s.AllowlistMark(key.org).Revision
		}
		signer, err = l.signingKey(s, now)
		return err
	})
	if err != nil {
		return List{}, err
	}
	if slot.revision == revision && l.mayServe(slot.signature, signer, now) {
		return slot.List, nil
	}
	list, err := build(l.claims(key.org, now), now)
	if err != nil {
		return List{}, err
	}
	next, err := sign(signer, list, now)
	if err != nil {
		return List{}, err
	}
	slot.signature, slot.revision = next, revision
	return slot.List, nil
}

func (l *Lists) slot(key listKey) *listSlot {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.slots[key] == nil {
		l.slots[key] = new(listSlot)
	}
	return l.slots[key]
}
