package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/trust"
)

const selectServers = `
	SELECT s.id, s.position, coalesce(s.origin_id, ''), coalesce(o.url, ''), coalesce(s.owner, ''), s.version, s.state, s.seen_at, s.delisted
	FROM servers s LEFT JOIN origins o ON o.id = s.origin_id `

func scanServer(row pgx.Row) (*trust.Server, error) {
	s := new(trust.Server)
	err := row.Scan(&s.ID, &s.Position, &s.OriginID, &s.Origin, &s.Owner, &s.Number, jsonOf(&s.State), &s.SeenAt, &s.Delisted)
	return s, notFound(err)
}

// OriginServers returns all that an origin ever listed, without their consents:
// those still listed first, and then by age.
func (q Queries) OriginServers(ctx context.Context, originID string) ([]*trust.Server, error) {
	return collect(ctx, q, scanServer, selectServers+"WHERE s.origin_id = $1 ORDER BY s.delisted, s.position", originID)
}

// LockServer returns a server, without its consents, and keeps crawls from
// changing it until the commit.
func (t *Tx) LockServer(ctx context.Context, id string) (*trust.Server, error) {
	return scanServer(t.db.QueryRow(ctx, selectServers+"WHERE s.id = $1 FOR NO KEY UPDATE OF s", id))
}

// PutServer stores a server's current state, and adds its confirmed endpoints to
// those that it ever had.
func (t *Tx) PutServer(s *trust.Server) {
	t.change(`
		INSERT INTO servers (id, origin_id, owner, version, state, seen_at, delisted) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (id) DO UPDATE SET version = $4, state = $5, seen_at = $6, delisted = $7`,
		s.ID, orNull(s.OriginID), orNull(s.Owner), s.Number, jsonOf(&s.State), s.SeenAt, s.Delisted)
	if len(s.Confirmed) > 0 {
		t.change("INSERT INTO confirmed_addresses (server_id, address) SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING", s.ID, s.Confirmed)
	}
}

// MarkSeen records that a server is as it was.
func (t *Tx) MarkSeen(id string, at time.Time) {
	t.batch.Queue("UPDATE servers SET seen_at = $2 WHERE id = $1", id, at)
}
