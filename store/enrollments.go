package store

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/jackc/pgx/v5"
)

// Enrollment is a key that enrols devices, known only by its hash.
type Enrollment struct {
	ID, Org, Name, CreatedBy        string
	Uses, MaxUses                   int
	CreatedAt, ExpiresAt, RevokedAt time.Time
}

const selectEnrollments = `
	SELECT id, org, name, created_by, (SELECT count(*) FROM tokens WHERE enrollment_id = e.id), max_uses,
		created_at, expires_at, revoked_at FROM enrollments e `

func scanEnrollment(row pgx.Row) (e Enrollment, err error) {
	err = row.Scan(&e.ID, &e.Org, &e.Name, &e.CreatedBy, &e.Uses, &e.MaxUses, &e.CreatedAt, &e.ExpiresAt, nullableTime{&e.RevokedAt})
	return e, notFound(err)
}

// AddEnrollment stores an enrollment.
func (t *Tx) AddEnrollment(e Enrollment, hash [sha256.Size]byte) {
	t.batch.Queue(`
		INSERT INTO enrollments (id, hash, org, name, max_uses, created_by, created_at, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, e.ID, hash[:], e.Org, e.Name, e.MaxUses, e.CreatedBy, e.CreatedAt, e.ExpiresAt)
}

// Enrollment returns one of an organisation's enrollments.
func (q Queries) Enrollment(ctx context.Context, org, id string) (Enrollment, error) {
	return scanEnrollment(q.db.QueryRow(ctx, selectEnrollments+"WHERE org = $1 AND id = $2", org, id))
}

// LockEnrollmentByHash returns an enrollment, and keeps others from using or revoking it until the commit.
func (t *Tx) LockEnrollmentByHash(ctx context.Context, hash [sha256.Size]byte) (Enrollment, error) {
	var org, id string
	if err := t.db.QueryRow(ctx, "SELECT org, id FROM enrollments WHERE hash = $1 FOR UPDATE", hash[:]).Scan(&org, &id); err != nil {
		return Enrollment{}, notFound(err)
	}
	// Only a later statement counts the devices of those for whom the lock waited.
	return t.Enrollment(ctx, org, id)
}

// RevokeEnrollment ends an enrollment. It reports false if there is none, or it was revoked before.
func (t *Tx) RevokeEnrollment(ctx context.Context, org, id string, at time.Time) (bool, error) {
	tag, err := t.db.Exec(ctx, "UPDATE enrollments SET revoked_at = $3 WHERE org = $1 AND id = $2 AND revoked_at IS NULL", org, id, at)
	return tag.RowsAffected() > 0, err
}

// Enrollments returns those before the one with an id, newest first. With a time, it leaves
// out those that are revoked or have expired by then.
func (q Queries) Enrollments(ctx context.Context, org string, inForceAt time.Time, before string, limit int) ([]Enrollment, error) {
	return collect(ctx, q, scanEnrollment, selectEnrollments+`
		WHERE org = $1 AND ($2::timestamptz IS NULL OR revoked_at IS NULL AND expires_at > $2)
			AND ($3 = '' OR (created_at, id) < (SELECT created_at, id FROM enrollments WHERE org = $1 AND id = $3))
		ORDER BY created_at DESC, id DESC LIMIT $4`, org, orNull(inForceAt), before, limit)
}
