package store

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/jackc/pgx/v5"
)

// Token is a bearer token, known only by its hash.
type Token struct {
	ID   string
	Hash [sha256.Size]byte
	Name string
	Role string
	// Org and OriginID say what the role is about, for the roles that need it.
	Org      string
	OriginID string
	// ParentID is the token that was pasted to start this session, if one was.
	ParentID string
	// Machine is set for a device alone, and stays the same when that enrols anew.
	Machine, Person, EnrollmentID string

	CreatedAt  time.Time
	ExpiresAt  time.Time
	LastUsedAt time.Time
	RevokedAt  time.Time
}

// BootstrapTokenID is the id of the operator's first token. It is the same at every start,
// so that a new secret replaces the one before it.
const BootstrapTokenID = "tok_bootstrap"

// InForce reports whether the token is neither revoked nor expired.
func (t *Token) InForce(now time.Time) bool {
	return t.RevokedAt.IsZero() && (t.ExpiresAt.IsZero() || now.Before(t.ExpiresAt))
}

const selectTokens = `
	SELECT id, hash, name, role, coalesce(org, ''), coalesce(origin_id, ''), coalesce(parent_id, ''),
		coalesce(machine, ''), coalesce(person, ''), coalesce(enrollment_id, ''), created_at, expires_at, last_used_at, revoked_at FROM tokens `

func scanToken(row pgx.Row) (t Token, err error) {
	var hash []byte
	err = row.Scan(&t.ID, &hash, &t.Name, &t.Role, &t.Org, &t.OriginID, &t.ParentID, &t.Machine, &t.Person, &t.EnrollmentID, &t.CreatedAt,
		nullableTime{&t.ExpiresAt}, nullableTime{&t.LastUsedAt}, nullableTime{&t.RevokedAt})
	copy(t.Hash[:], hash)
	return t, notFound(err)
}

// LockToken returns a token, and keeps others from changing it until the commit.
func (t *Tx) LockToken(ctx context.Context, id string) (Token, error) {
	return scanToken(t.db.QueryRow(ctx, selectTokens+"WHERE id = $1 FOR NO KEY UPDATE", id))
}

// LockTokenByHash is [Tx.LockToken] for the token that has a hash.
func (t *Tx) LockTokenByHash(ctx context.Context, hash [sha256.Size]byte) (Token, error) {
	return scanToken(t.db.QueryRow(ctx, selectTokens+"WHERE hash = $1 FOR NO KEY UPDATE", hash[:]))
}

// HasToken reports whether a token, in force or not, has a hash.
func (q Queries) HasToken(ctx context.Context, hash [sha256.Size]byte) (found bool, err error) {
	err = q.db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM tokens WHERE hash = $1)", hash[:]).Scan(&found)
	return found, err
}

// PutToken stores a token. If its id is taken, that token gets the new hash, counts
// as unrevoked, and loses its sessions. It reports false, and changes nothing, for a
// hash that is already stored, so a revoked token stays revoked.
func (t *Tx) PutToken(ctx context.Context, token Token) (bool, error) {
	t.announce = true
	tag, err := t.db.Exec(ctx, `
		INSERT INTO tokens (id, hash, name, role, org, origin_id, created_at, expires_at, parent_id, machine, person, enrollment_id)
		SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12 WHERE NOT EXISTS (SELECT FROM tokens WHERE hash = $2)
		ON CONFLICT (id) DO UPDATE SET hash = $2, revoked_at = NULL`,
		token.ID, token.Hash[:], token.Name, token.Role, orNull(token.Org), orNull(token.OriginID), token.CreatedAt, orNull(token.ExpiresAt),
		orNull(token.ParentID), orNull(token.Machine), orNull(token.Person), orNull(token.EnrollmentID))
	if err != nil || tag.RowsAffected() == 0 {
		return false, err
	}
	t.revokeSessionsOf(token.ID, token.CreatedAt)
	return true, nil
}

// RevokeToken ends a token, and the sessions that it started.
func (t *Tx) RevokeToken(id string, at time.Time) {
	t.change("UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL", id, at)
	t.revokeSessionsOf(id, at)
}

// revokeSessionsOf must follow a statement that locked the token, so that it sees a
// session which was being started meanwhile.
func (t *Tx) revokeSessionsOf(id string, at time.Time) {
	t.change("UPDATE tokens SET revoked_at = $2 WHERE parent_id = $1 AND revoked_at IS NULL", id, at)
}

// MarkUsed records when a token was last used. That renews a device's.
func (t *Tx) MarkUsed(id string, at time.Time) {
	t.batch.Queue(`
		UPDATE tokens SET last_used_at = greatest(last_used_at, $2),
			expires_at = CASE WHEN machine IS NULL THEN expires_at ELSE greatest(expires_at, $3) END WHERE id = $1`, id, at, at.Add(DeviceLifetime))
}

// Tokens returns an organisation's tokens or, for "", all, newest first. It leaves out devices.
func (q Queries) Tokens(ctx context.Context, org string) ([]Token, error) {
	return collect(ctx, q, scanToken, selectTokens+"WHERE $1 IN (org, '') AND machine IS NULL ORDER BY created_at DESC, id", org)
}

// PublisherTokens returns an origin's unrevoked tokens.
func (q Queries) PublisherTokens(ctx context.Context, originID string) ([]Token, error) {
	return collect(ctx, q, scanToken, selectTokens+"WHERE origin_id = $1 AND revoked_at IS NULL", originID)
}

// HasTokens reports whether any token was ever made.
func (q Queries) HasTokens(ctx context.Context) (found bool, err error) {
	err = q.db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM tokens)").Scan(&found)
	return found, err
}
