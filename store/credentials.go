package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Credential is what an organisation's origin is crawled with.
type Credential struct {
	// ID is new with each sign-in, and stays when a token is renewed.
	ID, OriginID string
	// Org is the origin's owner. It is read from the origin.
	Org string
	// Endpoint is the one canonical address that the credential is for.
	Endpoint     string
	Kind, Issuer string
	HeaderNames  []string
	AddedBy      string
	AddedAt      time.Time
	// Sealed is the encrypted secret.
	Sealed []byte
	// Abandoned means that a replica began a renewal, and stored no outcome in its time.
	Abandoned bool
	// Problem and FailingSince are set while the credential fails.
	Problem      string
	FailingSince time.Time
}

const selectCredentials = `
	SELECT c.id, origin_id, coalesce((SELECT owner FROM origins WHERE id = origin_id), ''), endpoint, kind, issuer, header_names, added_by, added_at, sealed,
		(renewing_until <= clock_timestamp()) IS TRUE, problem, failing_since
	FROM credentials c `

func scanCredential(row pgx.Row) (c Credential, err error) {
	err = row.Scan(&c.ID, &c.OriginID, &c.Org, &c.Endpoint, &c.Kind, &c.Issuer, &c.HeaderNames, &c.AddedBy, &c.AddedAt, &c.Sealed,
		&c.Abandoned, &c.Problem, nullableTime{&c.FailingSince})
	return c, notFound(err)
}

// Credential returns an origin's credential.
func (q Queries) Credential(ctx context.Context, originID string) (Credential, error) {
	return scanCredential(q.db.QueryRow(ctx, selectCredentials+"WHERE origin_id = $1", originID))
}

// Credentials returns the credentials of those of the origins that have one.
func (q Queries) Credentials(ctx context.Context, originIDs []string) ([]Credential, error) {
	return collect(ctx, q, scanCredential, selectCredentials+"WHERE origin_id = ANY($1)", originIDs)
}

// AllCredentials returns those of every organisation.
func (q Queries) AllCredentials(ctx context.Context) ([]Credential, error) {
	return collect(ctx, q, scanCredential, selectCredentials)
}

// PutCredential stores a credential in place of any that its origin had.
func (t *Tx) PutCredential(c Credential) {
	t.DeleteCredential(c.OriginID)
	t.batch.Queue(`
		INSERT INTO credentials (origin_id, id, endpoint, kind, issuer, header_names, added_by, added_at, sealed)
		VALUES ($1, $2, $3, $4, $5, coalesce($6::text[], '{}'), $7, $8, $9)`,
		c.OriginID, c.ID, c.Endpoint, c.Kind, c.Issuer, c.HeaderNames, c.AddedBy, c.AddedAt, c.Sealed)
}

// DeleteCredential removes an origin's credential, if it has one.
func (t *Tx) DeleteCredential(originID string) {
	t.batch.Queue("DELETE FROM credentials WHERE origin_id = $1", originID)
}

// SetCredentialHealth stores whether, why and since when a credential fails.
func (t *Tx) SetCredentialHealth(c Credential) {
	t.batch.Queue("UPDATE credentials SET problem = $2, failing_since = $3 WHERE origin_id = $1", c.OriginID, c.Problem, orNull(c.FailingSince))
}

// BeginRenewal takes the lock on a credential's renewal for a time, unless another holds it
// or the secret has changed since it was read. The lock is a committed mark and not an
// open transaction, so it outlasts a lost connection and shows after a crash.
func (s *Store) BeginRenewal(ctx context.Context, c Credential, lease time.Duration) (taken bool, err error) {
	tag, err := s.db.Exec(ctx, `
		UPDATE credentials SET renewing_until = clock_timestamp() + $3::interval
		WHERE origin_id = $1 AND sealed = $2 AND (renewing_until IS NULL OR $4 AND renewing_until <= clock_timestamp())`,
		c.OriginID, c.Sealed, lease, c.Abandoned)
	return tag.RowsAffected() > 0, err
}

// EndRenewal stores the secret that a renewal leaves, and frees its lock. It does nothing
// if the credential has been replaced or removed.
func (s *Store) EndRenewal(ctx context.Context, c Credential, sealed []byte) error {
	_, err := s.db.Exec(ctx, "UPDATE credentials SET sealed = $3, renewing_until = NULL WHERE origin_id = $1 AND id = $2", c.OriginID, c.ID, sealed)
	return err
}

// Reseal stores the same secret under other keys, unless it has changed since it was read.
func (s *Store) Reseal(ctx context.Context, c Credential, sealed []byte) error {
	_, err := s.db.Exec(ctx, "UPDATE credentials SET sealed = $3 WHERE origin_id = $1 AND sealed = $2", c.OriginID, c.Sealed, sealed)
	return err
}
