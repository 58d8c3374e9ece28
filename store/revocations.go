package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/trust"
)

// nextSequence takes the next sequence number. The row stays locked until the
// commit, so numbers become visible in order.
func (t *Tx) nextSequence(ctx context.Context) (sequence int64, err error) {
	err = t.db.QueryRow(ctx, "UPDATE instance SET sequence = next_sequence(sequence) RETURNING sequence").Scan(&sequence)
	return sequence, err
}

// AddRevocation stores a revocation.
func (t *Tx) AddRevocation(ctx context.Context, r trust.Revocation, by string) error {
	sequence, err := t.nextSequence(ctx)
	var digest []byte
	if !r.Digest.IsZero() {
		digest = r.Digest[:]
	}
	t.change(`
		INSERT INTO revocations (id, org, target, server_id, origin_location, digest, reason, revoked_by, revoked_at, sequence, publisher, launches)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		r.ID, orNull(r.Org), jsonOf(&r.Target), orNull(r.ServerID), orNull(trust.Location(r.Origin)), digest, r.Reason, by, r.RevokedAt, sequence,
		orNull(r.Publisher), jsonOf(&r.Launches))
	return err
}

// LiftRevocation ends a revocation. It returns ErrNotFound unless one is in force.
func (t *Tx) LiftRevocation(ctx context.Context, id, by, reason string) error {
	sequence, err := t.nextSequence(ctx)
	if err != nil {
		return err
	}
	t.announce = true
	return notFound(t.db.QueryRow(ctx, `
		UPDATE revocations SET lifted_at = clock_timestamp(), lifted_by = $2, lift_reason = $3, sequence = $4
		WHERE id = $1 AND lifted_at IS NULL RETURNING id`, id, by, reason, sequence).Scan(&id))
}

// selectRevocations reads revocations with their reach. That grows with later
// crawls, and the time of each addition raises the sequence. An organisation's
// own revocation reaches only through servers that it may see, and a publisher's
// only through its own.
const selectRevocations = `
	SELECT r.id, coalesce(r.org, ''), coalesce(r.publisher, ''), r.target, r.reason, r.revoked_at, r.lifted_at, reach.addresses, history.versions,
		r.sequence, greatest(r.sequence, milliseconds(reach.latest), milliseconds(history.latest)),
		coalesce((SELECT url FROM origins WHERE id = r.publisher), ''), r.launches, listed.owners, listed.states
	FROM revocations r
	LEFT JOIN LATERAL (
		SELECT r.server_id || ARRAY(
			SELECT s.id FROM origins o JOIN servers s ON s.origin_id = o.id
			WHERE o.location = r.origin_location AND (r.org IS NULL OR o.owner IS NULL OR o.owner = r.org)
				AND o.id = coalesce(r.publisher, o.id)) AS ids
		WHERE r.server_id IS NOT NULL OR r.origin_location IS NOT NULL
	) named ON true
	LEFT JOIN LATERAL (
		SELECT array_agg(DISTINCT split_part(a.address, '?', 1)) AS addresses, max(a.confirmed_at) AS latest
		FROM confirmed_addresses a
		WHERE a.server_id = ANY (named.ids)
	) reach ON true
	LEFT JOIN LATERAL (
		SELECT array_agg(coalesce(owner, '') ORDER BY position) AS owners, array_agg(state ORDER BY position) AS states
		FROM servers WHERE id = ANY (named.ids)
	) listed ON true
	LEFT JOIN LATERAL (
		SELECT json_object_agg(server_id, number) AS versions, max(created_at) AS latest
		FROM (
			SELECT v.server_id, max(v.number) AS number, max(v.created_at) AS created_at
			FROM versions v JOIN servers s ON s.id = v.server_id
			WHERE v.digest = r.digest AND (r.org IS NULL OR s.owner IS NULL OR s.owner = r.org)
				AND (r.publisher IS NULL OR s.origin_id = r.publisher)
			GROUP BY v.server_id ORDER BY v.server_id
		) last
	) history ON true `

func scanRevocation(row pgx.Row) (*trust.Revocation, error) {
	r := new(trust.Revocation)
	var publisherURL string
	var owners []string
	var states [][]byte
	err := row.Scan(&r.ID, &r.Org, &r.Publisher, jsonOf(&r.Target), &r.Reason, &r.RevokedAt, nullableTime{&r.LiftedAt}, &r.Addresses, &r.Versions,
		&r.Recorded, &r.Sequence, &publisherURL, jsonOf(&r.Launches), &owners, &states)
	for i := 0; i < len(states) && err == nil; i++ {
		var state trust.State
		err = jsonOf(&state).ScanBytes(states[i])
		r.AddLaunches(owners[i], state.Packages, state.Commands)
	}
	if r.Publisher != "" {
		r.Addresses = trust.OwnAddresses(publisherURL, r.Addresses)
	}
	return r, err
}
