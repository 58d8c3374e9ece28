package registry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"time"

	"github.com/carded-mcp/carded/store"
)

// A secret has 256 random bits, so one fast hash protects it in the database.
func newSecret() string { return "carded_" + rand.Text() + rand.Text() }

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
		if token == nil || !inForce(token, now) {
			return errBadToken
		}
		actor = Actor{Name: token.Name, Role: Role(token.Role), Org: token.Org}
		return nil
	})
	return actor, err
}

func inForce(token *store.Token, now time.Time) bool {
	return token.RevokedAt.IsZero() && (token.ExpiresAt.IsZero() || now.Before(token.ExpiresAt))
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
		tx.PutToken(store.Token{ID: bootstrapTokenID, Hash: hashSecret(secret), Name: "operator", Role: string(Operator), CreatedAt: r.now()})
		return nil
	})
	return made, err
}
