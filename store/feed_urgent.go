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
	// A crawl can widen a revocation without touching its row.
	c.Revocations, err = collect(ctx, q, scanRevocation, `
		WITH s AS (SELECT id, origin_id FROM servers WHERE `+changed("edited")+`)`+selectRevocations+`
		WHERE r.id IN (
			SELECT id FROM revocations WHERE `+changed("changed")+`
			UNION SELECT r.id FROM s JOIN revocations r ON r.server_id = s.id
			UNION SELECT r.id FROM s JOIN origins o ON o.id = s.origin_id JOIN revocations r ON r.origin_location = o.location
			UNION SELECT r.id FROM s JOIN versions v ON v.server_id = s.id JOIN revocations r ON r.digest = v.digest)`, window...)
	return err
}
