// Package signed holds the lists that a registry signs for its hosts, and the keys
// that sign them. It does no I/O.
package signed

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/trust"
)

// Claims are what every signed list says about itself.
type Claims struct {
	Issuer string `json:"iss"`
	// Audience is the result of [Audience].
	Audience string `json:"aud"`
	// Type is also in the JWS header, so that one list cannot pass for another.
	Type      string `json:"typ"`
	IssuedAt  int64  `json:"iat"`
	ExpiresAt int64  `json:"exp"`
	// Sequence never falls from one list to the next of its type and audience.
	Sequence int64 `json:"sequence"`
	// KeyID is that of the key which signed a list that was opened.
	KeyID string `json:"-"`
}

func (c *Claims) claims() *Claims { return c }

// List is the payload of a signed list.
type List interface {
	claims() *Claims
	listType() string
}

// Audience names whom a list is for: the hosts of one organisation or, for "",
// all hosts.
func Audience(org string) string {
	if org == "" {
		return "carded:all"
	}
	return orgAudience + org
}

const orgAudience = "carded:org:"

// org is the inverse of [Audience].
func (c *Claims) org() string {
	if org, found := strings.CutPrefix(c.Audience, orgAudience); found {
		return org
	}
	return ""
}

// Key signs lists.
type Key struct{ private jose.JSONWebKey }

// NewKey wraps an Ed25519 key.
func NewKey(private ed25519.PrivateKey) Key {
	key := PublicKey(ed25519.PublicKey(private[ed25519.SeedSize:]))
	key.Key = private
	return Key{key}
}

// Public returns the key that hosts pin.
func (k Key) Public() jose.JSONWebKey { return k.private.Public() }

// ID returns the id of that key.
func (k Key) ID() string { return k.private.KeyID }

// Sign sets a list's type and returns it as a compact JWS.
func (k Key) Sign(list List) (string, error) {
	list.claims().Type = list.listType()
	payload, err := jsonout.Marshal(list)
	if err != nil {
		return "", err
	}
	return k.sign(payload, new(jose.SignerOptions).WithType(jose.ContentType(list.listType())))
}

func (k Key) sign(payload []byte, options *jose.SignerOptions) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: k.private}, options)
	if err != nil {
		return "", err
	}
	jws, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return jws.CompactSerialize()
}

// Tag returns the entity tag, without its quotes, under which a signed list
// is served. It follows from the list, so a host need not store it.
func Tag(compact string) string {
	hash := sha256.Sum256([]byte(compact))
	return hex.EncodeToString(hash[:16])
}

// Expectation is what a host demands of a list.
type Expectation struct {
	// Keys are the pinned keys.
	Keys jose.JSONWebKeySet
	// Org is the host's organisation, or empty for the list that concerns all.
	Org string
	// Sequence is the highest that the host has seen.
	Sequence int64
	Now      time.Time
}

// The reasons for which a host refuses a list.
var (
	ErrForged  = errors.New("the list is not signed by a pinned key")
	ErrForeign = errors.New("the list is of another kind, or for another organisation or subject")
	ErrExpired = errors.New("the list has expired")
	ErrOlder   = errors.New("the list is older than one already seen")
)

// Open verifies a signed list and reads it into list.
func Open(compact string, want Expectation, list List) error {
	jws, err := jose.ParseSignedCompact(compact, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrForged, err)
	}
	payload, err := jws.Verify(want.Keys)
	if err != nil {
		return ErrForged
	}
	if err := json.Unmarshal(payload, list); err != nil {
		return fmt.Errorf("%w: %w", ErrForeign, err)
	}
	claims := list.claims()
	claims.KeyID = jws.Signatures[0].Protected.KeyID
	switch {
	case claims.Type != list.listType() || claims.Audience != Audience(want.Org):
		return ErrForeign
	case claims.Sequence < want.Sequence:
		return ErrOlder
	case want.Now.Unix() >= claims.ExpiresAt:
		return ErrExpired
	}
	return nil
}

// RevocationList tells hosts what is revoked.
type RevocationList struct {
	Claims
	Revocations []*trust.Revocation `json:"revocations"`
	// Lifted records each lifting, since a host keeps a revocation until it
	// sees that, even if a later list leaves the revocation out.
	Lifted []Lifting `json:"lifted"`
}

// Lifting records the end of a revocation.
type Lifting struct {
	ID       string    `json:"id"`
	LiftedAt time.Time `json:"lifted_at"`
}

func (*RevocationList) listType() string { return "carded-revocations+jwt" }

// NewRevocationList sorts the revocations that hold for the claimed audience into those in
// force and those lifted, and raises the claimed sequence to the highest among them. Those
// that it may not know of count for the sequence, and are named once lifted: a host may
// hold one from a time when it was told.
func NewRevocationList(claims Claims, all []*trust.Revocation) *RevocationList {
	list, org := &RevocationList{Claims: claims}, claims.org()
	for _, r := range all {
		list.Sequence = max(list.Sequence, r.Sequence)
		if !r.LiftedAt.IsZero() {
			list.Lifted = append(list.Lifted, Lifting{r.ID, r.LiftedAt})
		} else if shown := r.ShownTo(org); shown != nil {
			list.Revocations = append(list.Revocations, shown.Spelt())
		}
	}
	return list
}

// Allowlist holds all that a host needs, beside the revocation list, to decide
// for one organisation as the registry does.
type Allowlist struct {
	Claims
	trust.Snapshot
}

func (*Allowlist) listType() string { return "carded-allowlist+jwt" }

// Statement is an allowlist and a revocation list in one, cut to a subject. Its own
// sequence is the allowlist's.
type Statement struct {
	Claims
	trust.Extract
	Revocations []*trust.Revocation `json:"revocations"`
	Lifted      []Lifting           `json:"lifted"`
	// RevocationSequence is the revocation list's.
	RevocationSequence int64 `json:"revocation_sequence"`
	// ApprovalSequence counts the approvals and the policy alone. A replica may hear of a
	// revocation before an earlier ruling, and only this number then shows that it is behind.
	ApprovalSequence int64 `json:"approval_sequence"`
}

func (*Statement) listType() string { return "carded-statement+jwt" }

// NewStatement holds an extract, and the revocations that [trust.SubjectIndex.Cut] gave with it.
func NewStatement(extract trust.Extract, revocations []*trust.Revocation) *Statement {
	statement := &Statement{Extract: extract}
	for _, r := range revocations {
		if r.LiftedAt.IsZero() {
			statement.Revocations = append(statement.Revocations, r)
		} else {
			statement.Lifted = append(statement.Lifted, Lifting{r.ID, r.LiftedAt})
		}
	}
	return statement
}

// Lists returns the two lists that the statement stands for.
func (s *Statement) Lists() (Allowlist, RevocationList) {
	revocations := RevocationList{s.Claims, s.Revocations, s.Lifted}
	revocations.Sequence = s.RevocationSequence
	return Allowlist{s.Claims, s.Snapshot}, revocations
}
