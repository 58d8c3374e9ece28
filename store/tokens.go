package store

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/jackc/pgx/v5"
)

// Token is a bearer token, known only by its hash.
type Token struct {
	ID   string            `json:"id"`
	Hash [sha256.Size]byte `json:"-"`
	Name string            `json:"name"`
	Role string            `json:"role"`
	// Org and OriginID say what the role is about, for the roles that need it.
	Org        string    `json:"org,omitempty"`
	OriginID   string    `json:"origin_id,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
	RevokedAt  time.Time `json:"revoked_at,omitzero"`
}

const selectTokens = `
	SELECT id, hash, name, role, coalesce(org, ''), coalesce(origin_id, ''), created_at, expires_at, last_used_at, revoked_at FROM tokens `

func scanToken(row pgx.Row) (t Token, err error) {
	var hash []byte
	err = row.Scan(&t.ID, &hash, &t.Name, &t.Role, &t.Org, &t.OriginID, &t.CreatedAt,
		nullableTime{&t.ExpiresAt}, nullableTime{&t.LastUsedAt}, nullableTime{&t.RevokedAt})
	copy(t.Hash[:], hash)
	return t, err
}

// PutToken stores a token. If its id is taken, that token gets the new hash and
// counts as unrevoked. A hash that is already stored changes nothing, so a
// revoked token stays revoked.
func (t *Tx) PutToken(token Token) {
	t.change(`
		INSERT INTO tokens (id, hash, name, role, org, origin_id, created_at, expires_at)
		SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE NOT EXISTS (SELECT FROM tokens WHERE hash = $2)
		ON CONFLICT (id) DO UPDATE SET hash = $2, revoked_at = NULL`,
		token.ID, token.Hash[:], token.Name, token.Role, orNull(token.Org), orNull(token.OriginID), token.CreatedAt, orNull(token.ExpiresAt))
}

// HasTokens reports whether any token was ever made.
func (q Queries) HasTokens(ctx context.Context) (found bool, err error) {
	err = q.db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM tokens)").Scan(&found)
	return found, err
}
