package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// selectServers looks each origin up, since a join would read them all for a few servers.
const selectServers = `
	SELECT s.id, s.position, coalesce(s.origin_id, ''), coalesce((SELECT url FROM origins WHERE id = s.origin_id), ''),
		coalesce(s.source, ''), coalesce(s.owner, ''), s.version, s.state, s.seen_at, s.delisted, s.sequence, s.churn, s.outdated_at, s.watch
	FROM servers s `

func scanServer(row pgx.Row) (*trust.Server, error) {
	s := new(trust.Server)
	err := row.Scan(&s.ID, &s.Position, &s.OriginID, &s.Origin, &s.Source, &s.Owner, &s.Number, jsonOf(&s.State), &s.SeenAt, &s.Delisted, &s.Sequence, &s.Churn,
		nullableTime{&s.OutdatedAt}, jsonOf(&s.Watch))
	return s, notFound(err)
}

// locking ends a query for servers. Every transaction takes them in the same
// order, so none can deadlock.
const locking = " ORDER BY s.position FOR NO KEY UPDATE OF s"

// LockOriginServers returns all that an origin ever listed, oldest first and
// without their reviews, and keeps others from changing them until the commit.
func (t *Tx) LockOriginServers(ctx context.Context, originID string) ([]*trust.Server, error) {
	return collect(ctx, t.Queries, scanServer, selectServers+"WHERE s.origin_id = $1"+locking, originID)
}

// LockServers does the same for servers by their ids.
func (t *Tx) LockServers(ctx context.Context, ids ...string) ([]*trust.Server, error) {
	return collect(ctx, t.Queries, scanServer, selectServers+"WHERE s.id = ANY($1)"+locking, ids)
}

// ApprovedServer is a server with the URLs of the documents behind its current version.
type ApprovedServer struct {
	ID string
	card.Summary
	Documents []string
}

// ApprovedServers returns those of an origin's servers that have an approval which was
// not withdrawn, in any organisation. Listed ones come first, the oldest first.
func (q Queries) ApprovedServers(ctx context.Context, originID string) ([]ApprovedServer, error) {
	return collect(ctx, q, func(row pgx.Row) (s ApprovedServer, err error) {
		var state trust.State
		err = row.Scan(&s.ID, jsonOf(&state), &s.Documents)
		s.Summary = state.Summary
		return s, err
	}, `
		SELECT s.id, s.state, ARRAY(SELECT url FROM version_documents WHERE server_id = s.id AND number = s.version)
		FROM servers s WHERE s.origin_id = $1 AND EXISTS (
			SELECT FROM approvals a WHERE a.server_id = s.id AND a.outcome = 'approved' AND NOT EXISTS (
				SELECT FROM approvals w WHERE w.server_id = s.id AND w.org = a.org AND w.position > a.position AND w.outcome = 'withdrawn'))
		ORDER BY s.delisted, s.position`, originID)
}

// OrgsApproving returns the organisations that ever approved a server of an origin, or
// one that is registered or lists an address at a target's place.
func (q Queries) OrgsApproving(ctx context.Context, originID string, target trust.Target) ([]string, error) {
	return collect(ctx, q, scanString, `
		SELECT DISTINCT org FROM approvals WHERE outcome = 'approved' AND server_id = ANY (ARRAY(
			SELECT id FROM servers WHERE origin_id = ANY ($1::text || ARRAY(SELECT id FROM origins WHERE site_of(location) = place_of($2)))
			UNION SELECT server_id FROM listed_addresses WHERE location = place_of($2) OR site = place_of($2)))`, originID, jsonOf(&target))
}

// LockListings returns, by name, those of the named servers that a source has
// listed for an owner. Others who list for the same source wait for the commit.
func (t *Tx) LockListings(ctx context.Context, owner, source string, names []string) (map[string]*trust.Server, error) {
	if _, err := t.db.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))", owner, source); err != nil {
		return nil, err
	}
	keys := make([][]byte, len(names))
	for i, name := range names {
		keys[i] = []byte(name)
	}
	servers, err := collect(ctx, t.Queries, scanServer, selectServers+"WHERE s.name = ANY($3) AND s.source = $2 AND coalesce(s.owner, '') = $1"+locking, owner, source, keys)
	byName := make(map[string]*trust.Server, len(servers))
	for _, server := range servers {
		byName[server.Name] = server
	}
	return byName, err
}

// PutServer stores a server's current state, and adds its endpoints to those that it ever
// listed and ever had confirmed.
func (t *Tx) PutServer(s *trust.Server) {
	t.journaled = t.journaled || s.Position != 0 // a new server has none, and no approval either
	var name []byte
	if s.Source != "" {
		name = []byte(s.Name)
	}
	t.change(`
		INSERT INTO servers (id, origin_id, owner, version, state, seen_at, delisted, source, name, watch) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $12)
		ON CONFLICT (id) DO UPDATE SET version = $4, state = $5, seen_at = $6, delisted = $7, churn = $10, outdated_at = $11, watch = $12,
			sequence = next_sequence(servers.sequence)`,
		s.ID, orNull(s.OriginID), orNull(s.Owner), s.Number, jsonOf(&s.State), s.SeenAt, s.Delisted, orNull(s.Source), name, s.Churn, orNull(s.OutdatedAt), jsonOf(new(s.Watch)))
	listed := slices.Clone(s.Confirmed)
	for _, endpoint := range s.Endpoints {
		listed = append(listed, endpoint.Key())
	}
	if len(listed) > 0 {
		t.change(`
			INSERT INTO listed_addresses SELECT $1, address, location_of(address), site_of(location_of(address))
			FROM unnest($2::text[]) address ON CONFLICT DO NOTHING`, s.ID, listed)
	}
	if len(s.Confirmed) > 0 {
		t.change("INSERT INTO confirmed_addresses (server_id, address) SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING", s.ID, s.Confirmed)
	}
}

// MarkSeen records that a server is as it was.
func (t *Tx) MarkSeen(seen Seen) {
	t.batch.Queue("UPDATE servers SET seen_at = $2, churn = $3 WHERE id = $1", seen.ServerID, seen.At, seen.Churn)
}
