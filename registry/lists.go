package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/carded-mcp/carded/trust"
)

// SignedList is a list as it is served.
type SignedList struct {
	// JWS is the compact serialisation.
	JWS []byte
	// Tag changes whenever JWS does.
	Tag string

	revision int
	issuedAt time.Time
}

// signedLists keeps the last list of each audience, so that serving one costs no
// signature.
type signedLists struct {
	mu    sync.Mutex
	byOrg map[string]SignedList
}

// resignDivisor makes every list that is served good for most of its lifetime.
const resignDivisor = 12

// PublicKeys returns the keys that hosts pin.
func (r *Registry) PublicKeys() jose.JSONWebKeySet {
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{r.key.Public()}}
}

var errInDoubt = errorf(Unavailable, "this replica cannot confirm that it is current, so it will not vouch for a list")

// SignedRevocations returns the revocation list of an organisation or, with an
// empty org, the operator's, which is public.
func (r *Registry) SignedRevocations(ctx context.Context, actor Actor, org string) (SignedList, error) {
	if org != everyone {
		if err := r.enter(actor, consult, org); err != nil {
			return SignedList{}, err
		}
	}
	// Even a list that is already signed waits for this: the host may just have
	// had a newer one from another replica.
	if err := r.catchUp(ctx); err != nil {
		return SignedList{}, errors.Join(errInDoubt, err)
	}
	var revision int
	err := r.view.read(r.now(), func(s *state) error {
		revision = s.revision
		return nil
	})
	if err != nil {
		return SignedList{}, err
	}

	r.lists.mu.Lock()
	defer r.lists.mu.Unlock()
	if list, ok := r.lists.byOrg[org]; ok && list.revision >= revision && r.now().Sub(list.issuedAt) < r.config.ListLifetime/resignDivisor {
		return list, nil
	}
	list, err := r.signRevocations(org)
	if err != nil {
		return list, err
	}
	if r.lists.byOrg == nil {
		r.lists.byOrg = map[string]SignedList{}
	}
	r.lists.byOrg[org] = list
	return list, nil
}

func (r *Registry) signRevocations(org string) (SignedList, error) {
	list := SignedList{issuedAt: r.now()}
	claims := trust.Claims{
		Issuer: r.config.Issuer, Audience: trust.Audience(org),
		IssuedAt: list.issuedAt.Unix(), ExpiresAt: list.issuedAt.Add(r.config.ListLifetime).Unix(),
	}
	var revocations []*trust.Revocation
	err := r.view.read(list.issuedAt, func(s *state) error {
		list.revision, claims.Sequence, revocations = s.revision, s.sequenceFloor, s.revocations(org)
		return nil
	})
	if err != nil {
		return list, err
	}
	signed, err := r.key.Sign(trust.NewRevocationList(claims, revocations))
	list.JWS = []byte(signed)
	hash := sha256.Sum256(list.JWS)
	list.Tag = hex.EncodeToString(hash[:16])
	return list, err
}
