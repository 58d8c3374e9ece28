package store

import (
	"context"
	"crypto/sha256"
	"time"
)

// ServerSignIn is a sign-in to a server that waits for the admin's browser.
type ServerSignIn struct {
	StateHash [sha256.Size]byte
	// TokenID is the token or session that began it.
	Org, TokenID string
	Sealed       []byte
	ExpiresAt    time.Time
}

// AddServerSignIn stores a sign-in that has begun.
func (s *Store) AddServerSignIn(ctx context.Context, begun ServerSignIn) error {
	_, err := s.db.Exec(ctx, "INSERT INTO server_sign_ins VALUES ($1, $2, $3, $4, $5)", begun.StateHash[:], begun.Org, begun.TokenID, begun.Sealed, begun.ExpiresAt)
	return err
}

// TakeServerSignIn removes an unexpired sign-in and returns it. Of all that try at once,
// one succeeds. Another token gets [ErrNotFound], and leaves it for its owner.
func (s *Store) TakeServerSignIn(ctx context.Context, stateHash [sha256.Size]byte, tokenID string, now time.Time) (ServerSignIn, error) {
	taken := ServerSignIn{StateHash: stateHash, TokenID: tokenID}
	err := s.db.QueryRow(ctx, "DELETE FROM server_sign_ins WHERE state_hash = $1 AND token_id = $2 AND expires_at > $3 RETURNING org, sealed, expires_at",
		stateHash[:], tokenID, now).Scan(&taken.Org, &taken.Sealed, &taken.ExpiresAt)
	return taken, notFound(err)
}
