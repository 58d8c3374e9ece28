package store

import (
	"context"
	"crypto/sha256"
	"time"
)

// SignInCode can be exchanged once for a session. It is known only by its hash.
type SignInCode struct {
	Hash [sha256.Size]byte
	// Challenge, if set, must be presented with the code.
	Challenge string
	// Name, Role, Org and Note describe the session.
	Name, Role, Org, Note string
	ExpiresAt             time.Time
}

// AddSignInCode stores a code, and drops those that have expired.
func (t *Tx) AddSignInCode(code SignInCode, now time.Time) {
	t.batch.Queue("DELETE FROM sign_in_codes WHERE expires_at <= $1", now)
	t.batch.Queue("INSERT INTO sign_in_codes (hash, challenge, name, role, org, note, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
		code.Hash[:], code.Challenge, code.Name, code.Role, orNull(code.Org), code.Note, code.ExpiresAt)
}

// TakeSignInCode removes an unexpired code and returns it. Of all that try at
// once, one succeeds. A wrong challenge gives [ErrNotFound] and leaves the code
// for its owner.
func (t *Tx) TakeSignInCode(ctx context.Context, hash [sha256.Size]byte, challenge string, now time.Time) (SignInCode, error) {
	code := SignInCode{Hash: hash, Challenge: challenge}
	err := t.db.QueryRow(ctx, `
		DELETE FROM sign_in_codes WHERE hash = $1 AND challenge = $2 AND expires_at > $3
		RETURNING name, role, coalesce(org, ''), note, expires_at`,
		hash[:], challenge, now).Scan(&code.Name, &code.Role, &code.Org, &code.Note, &code.ExpiresAt)
	return code, notFound(err)
}
