package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/card"
)

// Package is a package that some server runs, with the schedule of its checks.
type Package struct {
	// ID is the package URL without a version.
	ID string
	// CheckedAt is when the last stored check began, by the database's clock.
	CheckedAt, NextCheckAt time.Time
	Failures               int
	Slow                   bool
}

const packageColumns = "id, checked_at, next_check_at, failures, slow"

func (p *Package) columns() []any {
	return []any{&p.ID, nullableTime{&p.CheckedAt}, &p.NextCheckAt, &p.Failures, &p.Slow}
}

func scanPackage(row pgx.Row) (p Package, err error) {
	err = row.Scan(p.columns()...)
	return p, notFound(err)
}

// WatchPackage has a package checked for a server. One that was never checked falls due at a time.
func (t *Tx) WatchPackage(id, serverID string, due time.Time) {
	t.batch.Queue(`
		INSERT INTO packages (id, next_check_at) VALUES ($1, $2)
		ON CONFLICT (id) DO UPDATE SET next_check_at = least(packages.next_check_at, $2) WHERE packages.checked_at IS NULL`, id, due)
	t.batch.Queue("INSERT INTO package_servers (package, server_id) VALUES ($1, $2) ON CONFLICT DO NOTHING", id, serverID)
}

// UnwatchPackage undoes [Tx.WatchPackage]. A package without servers is not checked.
func (t *Tx) UnwatchPackage(id, serverID string) {
	t.batch.Queue("DELETE FROM package_servers WHERE package = $1 AND server_id = $2", id, serverID)
}

// CheckPackageBy brings a package's next check forward, unless its index is being given time.
func (t *Tx) CheckPackageBy(id string, at time.Time) {
	t.batch.Queue("UPDATE packages SET next_check_at = $2 WHERE id = $1 AND next_check_at > $2 AND failures = 0", id, at)
}

// ClaimDuePackages is [Tx.ClaimDueOrigins] for packages.
func (t *Tx) ClaimDuePackages(ctx context.Context, now, retryAt time.Time, limit int) ([]Package, error) {
	return collect(ctx, t.Queries, scanPackage, `
		UPDATE packages SET next_check_at = $2
		WHERE id IN (SELECT id FROM packages p WHERE next_check_at <= $1 AND EXISTS (SELECT FROM package_servers WHERE package = p.id)
			ORDER BY next_check_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED)
		RETURNING `+packageColumns, now, retryAt, limit)
}

// PackageCheck is what a check starts from.
type PackageCheck struct {
	Package
	// StartedAt is by the database's clock, which orders the checks of all replicas.
	StartedAt time.Time
	Memory    []byte
	// Settled has each of the package's servers, with what [Tx.SettlePackage] was last given.
	Settled map[string]card.Fingerprint
}

// BeginPackageCheck returns a package, which need not be watched yet, with its servers.
func (q Queries) BeginPackageCheck(ctx context.Context, id string) (c PackageCheck, err error) {
	var serverIDs []string
	var settled [][]byte
	err = q.db.QueryRow(ctx, `
		SELECT $1, checked_at, coalesce(next_check_at, now()), coalesce(failures, 0), coalesce(slow, false), clock_timestamp(), memory, s.ids, s.settled
		FROM (SELECT array_agg(server_id) AS ids, array_agg(settled) AS settled FROM package_servers WHERE package = $1) s
		LEFT JOIN packages ON id = $1`, id).Scan(append(c.columns(), &c.StartedAt, &c.Memory, &serverIDs, &settled)...)
	c.Settled = make(map[string]card.Fingerprint, len(serverIDs))
	for i, serverID := range serverIDs {
		var hash card.Fingerprint
		copy(hash[:], settled[i])
		c.Settled[serverID] = hash
	}
	return c, err
}

// EndPackageCheck stores a check's schedule. It reports false, and stores nothing, if a check
// that began later has been stored. Servers must be locked before it.
func (t *Tx) EndPackageCheck(ctx context.Context, c PackageCheck) (bool, error) {
	tag, err := t.db.Exec(ctx, `
		UPDATE packages SET checked_at = $2, next_check_at = $3, failures = $4, slow = $5
		WHERE id = $1 AND (checked_at IS NULL OR checked_at <= $2)`, c.ID, c.StartedAt, c.NextCheckAt, c.Failures, c.Slow)
	return tag.RowsAffected() > 0, err
}

// RememberPackage stores the memory that a package's next check starts from.
func (t *Tx) RememberPackage(id string, memory []byte) {
	t.batch.Queue("UPDATE packages SET memory = $2 WHERE id = $1", id, memory)
}

// SettlePackage stores a hash of all that went into a check of a package for a server.
func (t *Tx) SettlePackage(id, serverID string, settled card.Fingerprint) {
	t.batch.Queue("UPDATE package_servers SET settled = $3 WHERE package = $1 AND server_id = $2", id, serverID, settled[:])
}
