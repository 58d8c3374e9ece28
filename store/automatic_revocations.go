package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Cause is why the registry revokes a package by itself. It has at most one revocation.
type Cause struct {
	// Key says why, such as "advisory:MAL-2025-1". Whatever should revoke again after a
	// person has lifted it needs another key.
	Key string
	// Org is the only organisation concerned, or empty for all.
	Org string
	// Package is a canonical package URL: of one release or, without a version, of all.
	Package string
}

// AutomaticRevocation is the revocation that was made for a cause.
type AutomaticRevocation struct {
	Cause
	ID string
	// Overruled means that a person has lifted it.
	Overruled bool
}

const selectAutomaticRevocations = `
	SELECT a.cause, a.org, a.package, a.revocation_id, r.lifted_at IS NOT NULL
	FROM automatic_revocations a LEFT JOIN revocations r ON r.id = a.revocation_id `

func scanAutomaticRevocation(row pgx.Row) (a AutomaticRevocation, err error) {
	err = row.Scan(&a.Key, &a.Org, &a.Package, &a.ID, &a.Overruled)
	return a, err
}

// AutomaticRevocation returns the revocation of a cause, or ErrNotFound.
func (q Queries) AutomaticRevocation(ctx context.Context, c Cause) (AutomaticRevocation, error) {
	found, err := scanAutomaticRevocation(q.db.QueryRow(ctx, selectAutomaticRevocations+
		"WHERE a.cause = $1 AND a.org = $2 AND a.package = $3", c.Key, c.Org, c.Package))
	return found, notFound(err)
}

// AutomaticRevocations returns those whose keys start with a prefix: of one release or, with "", of any package.
func (q Queries) AutomaticRevocations(ctx context.Context, keyPrefix, pkg string) ([]AutomaticRevocation, error) {
	return collect(ctx, q, scanAutomaticRevocation, selectAutomaticRevocations+
		"WHERE starts_with(a.cause, $1) AND ($2 = '' OR a.package = $2) ORDER BY a.package, a.cause, a.org", planEachTime, keyPrefix, pkg)
}

// AutomaticRevocationsOf is [Queries.AutomaticRevocations] for every release of the packages with some names.
func (q Queries) AutomaticRevocationsOf(ctx context.Context, keyPrefix string, names []string) ([]AutomaticRevocation, error) {
	return collect(ctx, q, scanAutomaticRevocation, selectAutomaticRevocations+
		"WHERE starts_with(a.cause, $1) AND split_part(a.package, '@', 1) = ANY($2) ORDER BY a.package, a.cause, a.org", keyPrefix, names)
}

// CountAutomaticRevocations counts those of one organisation.
func (q Queries) CountAutomaticRevocations(ctx context.Context, org string) (count int, err error) {
	err = q.db.QueryRow(ctx, "SELECT count(*) FROM automatic_revocations WHERE org = $1", org).Scan(&count)
	return count, err
}

// ClaimCause ties a cause to a revocation that the transaction is about to add. It reports
// false if the cause has one. No other revocation is made or lifted until the commit.
func (t *Tx) ClaimCause(ctx context.Context, c Cause, revocationID string) (bool, error) {
	if err := t.LockInstance(ctx); err != nil {
		return false, err
	}
	added, err := t.db.Exec(ctx, "INSERT INTO automatic_revocations (cause, org, package, revocation_id) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
		c.Key, c.Org, c.Package, revocationID)
	return added.RowsAffected() == 1, err
}

// ReleaseCause forgets a cause, and returns the id of its revocation for the transaction to lift.
// It returns ErrNotFound, and forgets nothing, unless that revocation is in force.
func (t *Tx) ReleaseCause(ctx context.Context, c Cause) (revocationID string, err error) {
	if err := t.LockInstance(ctx); err != nil {
		return "", err
	}
	err = t.db.QueryRow(ctx, `
		DELETE FROM automatic_revocations a USING revocations r
		WHERE a.cause = $1 AND a.org = $2 AND a.package = $3 AND r.id = a.revocation_id AND r.lifted_at IS NULL
		RETURNING r.id`, c.Key, c.Org, c.Package).Scan(&revocationID)
	return revocationID, notFound(err)
}
