package store

import (
	"context"

	"github.com/carded-mcp/carded/trust"
)

// UrgentChanges are the keys, tokens and revocations that were written after a cursor.
type UrgentChanges struct {
	Cursor        Cursor
	SequenceFloor int64
	// Held means that nothing is allowed until an operator has checked a restore.
	Held bool
	// Keys are all of them.
	Keys        []SigningKey
	Tokens      []Token
	Revocations []*trust.Revocation
}

// IsEmpty reports whether nothing at all has committed since the cursor.
func (c UrgentChanges) IsEmpty() bool { return c.Keys == nil }

// UrgentChanges reads the urgent feed.
func (s *Store) UrgentChanges(ctx context.Context, since Cursor) (c UrgentChanges, err error) {
	c.Cursor, err = s.follow(ctx, since, func(q Queries, window []any) error { return c.read(ctx, q, window) })
	return c, err
}

func (c *UrgentChanges) read(ctx context.Context, q Queries, window []any) (err error) {
	if err = q.db.QueryRow(ctx, "SELECT sequence_floor, held FROM instance").Scan(&c.SequenceFloor, &c.Held); err != nil {
		return err
	}
	if c.Keys, err = q.SigningKeys(ctx); err != nil {
		return err
	}
	if c.Tokens, err = collect(ctx, q, scanToken, selectTokens+"WHERE "+changed("changed"), window...); err != nil {
		return err
	}
	where, args := touchedRevocations(window)
	c.Revocations, err = q.reachedRevocations(ctx, where, args...)
	return err
}

// touchedRevocations selects those that may have changed in a window. A crawl can widen a
// revocation, or who may know of it, without touching its row.
func touchedRevocations(window []any) (where string, args []any) {
	if isAllTime(window) {
		return "", nil
	}
	return `WHERE id = ANY (ARRAY(
		WITH edited AS (SELECT id FROM servers WHERE ` + changed("edited") + `),
		addresses AS (SELECT a.* FROM edited, LATERAL (SELECT location, site FROM listed_addresses WHERE server_id = edited.id OFFSET 0) a),
		s AS (
			SELECT id, (SELECT location FROM origins WHERE id = origin_id) FROM servers WHERE id = ANY (ARRAY(
				SELECT id FROM edited
				UNION SELECT server_id FROM listed_addresses WHERE location = ANY (ARRAY(SELECT location FROM addresses)))))
		SELECT id FROM revocations WHERE ` + changed("changed") + `
		UNION SELECT id FROM revocations WHERE server_id = ANY (ARRAY(SELECT id FROM s))
		UNION SELECT id FROM revocations WHERE place = ANY (ARRAY(
			SELECT unnest(ARRAY[location, site_of(location)]) FROM s UNION SELECT unnest(ARRAY[location, site]) FROM addresses))
		UNION SELECT r.id FROM edited JOIN versions v ON v.server_id = edited.id JOIN revocations r ON r.digest = v.digest))`, window
}
