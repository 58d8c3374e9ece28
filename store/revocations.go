package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// nextSequence takes the next sequence number. The row stays locked until the
// commit, so numbers become visible in order.
func (t *Tx) nextSequence(ctx context.Context) (sequence int64, err error) {
	err = t.db.QueryRow(ctx, "UPDATE instance SET sequence = next_sequence(sequence) RETURNING sequence").Scan(&sequence)
	return sequence, err
}

// AddRevocation stores a revocation. Of its reach it keeps only the launches and the borrowed addresses.
func (t *Tx) AddRevocation(ctx context.Context, r trust.Revocation, by string) error {
	sequence, err := t.nextSequence(ctx)
	t.change(`
		INSERT INTO revocations (id, org, target, server_id, origin_location, digest, reason, revoked_by, revoked_at, sequence, publisher, launches, private, borrowed, neighbours)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		r.ID, orNull(r.Org), jsonOf(&r.Target), orNull(r.ServerID), orNull(trust.Location(r.Origin)), digestOrNull(r.Digest), r.Reason, by, r.RevokedAt, sequence,
		orNull(r.Publisher), jsonOf(&r.Launches), r.Private, jsonOf(&r.Borrowed), jsonOf(&r.Neighbours))
	return err
}

func digestOrNull(digest card.Fingerprint) []byte {
	if digest.IsZero() {
		return nil
	}
	return digest[:]
}

// LockRepeats returns, oldest first and without their reach, the revocations in force that
// repeat one. No other is made or lifted until the commit.
func (t *Tx) LockRepeats(ctx context.Context, r *trust.Revocation) (repeats []*trust.Revocation, err error) {
	if err := t.LockInstance(ctx); err != nil {
		return nil, err
	}
	alike, err := collect(ctx, t.Queries, scanRevocation, selectRevocations+`
		WHERE place = place_of($1) AND server_id IS NOT DISTINCT FROM $2 AND digest IS NOT DISTINCT FROM $3 AND lifted_at IS NULL
		ORDER BY sequence`, jsonOf(&r.Target), orNull(r.ServerID), digestOrNull(r.Digest))
	for _, other := range alike {
		if other.Repeats(r) {
			repeats = append(repeats, other)
		}
	}
	return repeats, err
}

// LiftRevocation ends a revocation. It returns ErrNotFound unless one is in force.
func (t *Tx) LiftRevocation(ctx context.Context, id, by, note string) error {
	sequence, err := t.nextSequence(ctx)
	if err != nil {
		return err
	}
	t.announce = true
	return notFound(t.db.QueryRow(ctx, `
		UPDATE revocations SET lifted_at = clock_timestamp(), lifted_by = $2, lift_reason = $3, sequence = $4
		WHERE id = $1 AND lifted_at IS NULL RETURNING id`, id, by, note, sequence).Scan(&id))
}

const (
	revocationColumns = "id, coalesce(org, ''), coalesce(publisher, ''), target, reason, revoked_at, lifted_at, sequence, launches, private, carried, borrowed, neighbours, " +
		"coalesce((SELECT cause FROM automatic_revocations WHERE revocation_id = revocations.id), '')"
	selectRevocations = "SELECT " + revocationColumns + " FROM revocations "
)

func revocationTargets(r *trust.Revocation) []any {
	return []any{
		&r.ID, &r.Org, &r.Publisher, jsonOf(&r.Target), &r.Reason, &r.RevokedAt, nullableTime{&r.LiftedAt}, &r.Recorded,
		jsonOf(&r.Launches), &r.Private, jsonOf(&r.Carried), jsonOf(&r.Borrowed), jsonOf(&r.Neighbours), &r.Cause,
	}
}

func scanRevocation(row pgx.Row) (*trust.Revocation, error) {
	r := new(trust.Revocation)
	return r, row.Scan(revocationTargets(r)...)
}

// reachedRevocations returns the revocations that a condition selects, with their reach.
func (q Queries) reachedRevocations(ctx context.Context, where string, args ...any) ([]*trust.Revocation, error) {
	all, err := collect(ctx, q, scanRevocation, selectRevocations+where, args...)
	if err != nil {
		return nil, err
	}
	histories, err := q.historiesOf(ctx, all)
	for i := range histories {
		all[i] = all[i].Reach(histories[i])
	}
	return all, err
}

func (q Queries) historiesOf(ctx context.Context, all []*trust.Revocation) ([][]trust.History, error) {
	if len(all) == 0 {
		return nil, nil
	}
	targets := make([]trust.Target, len(all))
	for i, r := range all {
		targets[i] = r.Target
	}
	return q.Histories(ctx, targets...)
}

// RevokedServers returns the ids of an origin's servers that a revocation in force names.
func (q Queries) RevokedServers(ctx context.Context, originID string) ([]string, error) {
	return collect(ctx, q, scanString, `
		SELECT id FROM servers s WHERE origin_id = $1 AND EXISTS (SELECT FROM revocations WHERE server_id = s.id AND lifted_at IS NULL)`, originID)
}

// LostRevokedServers returns the histories of the revoked servers that a restore took away.
func (q Queries) LostRevokedServers(ctx context.Context) (lost []trust.History, err error) {
	all, err := collect(ctx, q, scanRevocation, selectRevocations+`
		WHERE carried IS NOT NULL AND server_id IS NOT NULL AND lifted_at IS NULL AND NOT EXISTS (SELECT FROM servers s WHERE s.id = server_id)
		ORDER BY sequence`)
	for _, r := range all {
		for _, h := range r.Carried {
			if h.ServerID == r.ServerID {
				lost = append(lost, h)
			}
		}
	}
	return lost, err
}
