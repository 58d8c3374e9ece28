package registry

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/carded-mcp/carded/store"
)

// Token is a bearer token without its secret, which is never stored.
type Token = store.Token

const secretPrefix = "carded_"

// A secret has 256 random bits, so one fast hash protects it in the database.
func newSecret() string { return secretPrefix + rand.Text() + rand.Text() }

func hashSecret(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

var errBadToken = errorf(Unauthenticated, "the token is unknown, expired or revoked")

// Authenticate returns the actor that a bearer token stands for.
func (r *Registry) Authenticate(secret string) (actor Actor, err error) {
	if secret == "" {
		return actor, errNoToken
	}
	hash, now := hashSecret(secret), r.now()
	err = r.view.read(now, func(s *state) error {
		token := s.tokensByHash[hash]
		if token == nil || !token.InForce(now) {
			return errBadToken
		}
		r.usage.used(token, now)
		actor = Actor{Name: token.Name, TokenID: token.ID, Role: Role(token.Role), Org: token.Org, OriginID: token.OriginID}
		return nil
	})
	return actor, err
}

// DefaultTokenLifetime applies when a request names no expiry.
const DefaultTokenLifetime = 365 * 24 * time.Hour

// lastYear keeps a time within what RFC 3339 can write in every zone. One token
// past it would break every list of tokens.
const lastYear = 9998

// maxNameBytes is room for an email address.
const maxNameBytes = 254

// TokenRequest describes a token to make.
type TokenRequest struct {
	Name      string    `json:"name" doc:"Who or what uses it. The audit trail shows this."`
	Role      Role      `json:"role" enum:"operator,admin,host"`
	Org       string    `json:"org,omitempty" doc:"For an admin or host; by default the caller's organisation."`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"By default in a year."`
	Note      string    `json:"note,omitempty"`
}

// NewToken is a token with its secret, which is shown only this once.
type NewToken struct {
	Token
	Secret string `json:"token"`
}

// CreateToken makes a token.
func (r *Registry) CreateToken(ctx context.Context, actor Actor, request TokenRequest) (NewToken, error) {
	org := request.Org
	if request.Role != Operator {
		org = cmp.Or(org, actor.Org, DefaultOrg)
	}
	if err := r.enter(actor, curate, org); err != nil {
		return NewToken{}, err
	}
	if request.Role == Operator {
		if err := actor.CanOperate(); err != nil {
			return NewToken{}, err
		}
	}
	now := r.now()
	token := Token{Name: request.Name, Role: string(request.Role), Org: org, ExpiresAt: cmp.Or(request.ExpiresAt, now.Add(DefaultTokenLifetime))}
	switch err := errors.Join(checkNote("name", request.Name, true), checkNote("note", request.Note, false)); {
	case err != nil:
		return NewToken{}, err
	case len(request.Name) > maxNameBytes:
		return NewToken{}, errorf(Invalid, "name must be at most %d bytes", maxNameBytes)
	case request.Role != Admin && request.Role != Host && request.Role != Operator:
		return NewToken{}, errorf(Invalid, "role must be operator, admin or host; a publisher gets a token by submitting an origin")
	case request.Role == Operator && org != everyone:
		return NewToken{}, errorf(Invalid, "an operator's token belongs to no organisation")
	case !token.ExpiresAt.After(now):
		return NewToken{}, errorf(Invalid, "expires_at must be in the future")
	case token.ExpiresAt.UTC().Year() > lastYear:
		return NewToken{}, errorf(Invalid, "expires_at must be in the year %d at the latest", lastYear)
	}
	made := NewToken{Secret: newSecret()}
	err := r.write(ctx, func(tx *store.Tx) (err error) {
		made.Token, err = r.issue(ctx, tx, actor, token, made.Secret, request.Note)
		return err
	})
	return made, err
}

// errTokenExists means that a secret is, or once was, a token.
var errTokenExists = errorf(Conflict, "that token has been used already")

// issue stores a token and records that. A token without an id gets a new one.
func (r *Registry) issue(ctx context.Context, tx *store.Tx, actor Actor, token Token, secret, note string) (Token, error) {
	token.ID, token.Hash, token.CreatedAt = cmp.Or(token.ID, newID("tok")), hashSecret(secret), r.now()
	if stored, err := tx.PutToken(ctx, token); err != nil || !stored {
		return token, cmp.Or(err, errTokenExists)
	}
	return token, record(r, tx, actor, act{token.Org, "token.created", token.ID, note}, token)
}

// TokenList holds tokens, newest first.
type TokenList struct {
	Tokens []Token `json:"tokens"`
}

// Tokens lists an organisation's tokens. An empty org means the actor's own or,
// for an operator, all. It includes the expired and revoked ones on request.
func (r *Registry) Tokens(ctx context.Context, actor Actor, org string, ended bool) (list TokenList, err error) {
	org = cmp.Or(org, actor.Org)
	if err := r.enter(actor, curate, org); err != nil {
		return list, err
	}
	if err := r.flushUsage(ctx); err != nil {
		return list, err
	}
	tokens, err := r.store.Tokens(ctx, org)
	list.Tokens = slices.DeleteFunc(tokens, func(t Token) bool { return !ended && !t.InForce(r.now()) })
	return list, err
}

// RevokeToken ends a token on every replica. Any token may end itself. Revoking
// one again changes and records nothing.
func (r *Registry) RevokeToken(ctx context.Context, actor Actor, id, note string) (token Token, err error) {
	own := id != "" && id == actor.TokenID
	if !own {
		if err := r.enter(actor, curate, actor.Org); err != nil {
			return Token{}, err
		}
	}
	if err := checkNote("note", note, false); err != nil {
		return Token{}, err
	}
	if checkNote("id", id, true) != nil {
		return Token{}, noSuch("token")
	}
	err = r.write(ctx, func(tx *store.Tx) error {
		found, err := tx.LockToken(ctx, id)
		if err != nil {
			return missing(err, "token")
		}
		if !own && !actor.CanCurate(found.Org) {
			return noSuch("token")
		}
		if token = found; !token.RevokedAt.IsZero() {
			return nil
		}
		token.RevokedAt = r.now()
		return r.endToken(tx, actor, token, note)
	})
	return token, err
}

func (r *Registry) endToken(tx *store.Tx, actor Actor, token Token, note string) error {
	token.RevokedAt = cmp.Or(token.RevokedAt, r.now())
	tx.RevokeToken(token.ID, token.RevokedAt)
	return record(r, tx, actor, act{token.Org, "token.revoked", token.ID, note}, token)
}

// bootstrapTokenID is the same for every start, so that a new secret replaces
// the one before it.
const bootstrapTokenID = "tok_bootstrap"

// Bootstrap sets the first operator token. Given no secret, it makes one if the
// registry has never had a token, and returns it: it cannot be shown again.
func (r *Registry) Bootstrap(ctx context.Context, secret string) (made string, err error) {
	err = r.write(ctx, func(tx *store.Tx) error {
		if err := tx.LockInstance(ctx); err != nil {
			return err
		}
		if secret == "" {
			if exists, err := tx.HasTokens(ctx); err != nil || exists {
				return err
			}
			secret = newSecret()
			made = secret
		}
		_, err := r.issue(ctx, tx, Actor{Name: "start-up"}, Token{ID: bootstrapTokenID, Name: "operator", Role: string(Operator)}, secret, "")
		if errors.Is(err, errTokenExists) {
			return nil
		}
		return err
	})
	return made, err
}
