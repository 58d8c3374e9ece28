package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/trust"
)

// selectHistories finds by index alone, and reads neither a server's state nor a version's
// content, so its cost grows with neither the catalog nor a card. OFFSET 0 keeps the
// planner from turning a lookup for each target into a scan of a whole table.
const selectHistories = `
	WITH t AS MATERIALIZED (
		SELECT n, server_id, digest, place_of(target) AS place, is_origin
		FROM unnest($1::bytea[], $2::text[], $3::bytea[], $4::boolean[]) WITH ORDINALITY AS t (target, server_id, digest, is_origin, n)
	), found_origins AS (
		SELECT n, o.id FROM t, LATERAL (
			SELECT id FROM origins WHERE location = place UNION SELECT id FROM origins WHERE site_of(location) = place OFFSET 0) o
		WHERE place <> ''
	), named AS (
		SELECT n, server_id AS id FROM t WHERE server_id <> ''
		UNION SELECT n, s.id FROM found_origins o, LATERAL (SELECT id FROM servers WHERE origin_id = o.id OFFSET 0) s
		UNION SELECT n, v.server_id FROM t, LATERAL (SELECT server_id FROM versions WHERE digest = t.digest OFFSET 0) v WHERE t.digest IS NOT NULL
	), found AS (
		SELECT n, id FROM named
		UNION SELECT n, a.server_id FROM t, LATERAL (
			SELECT server_id FROM listed_addresses WHERE location = place
			UNION SELECT server_id FROM listed_addresses WHERE site = place
			UNION SELECT server_id FROM listed_addresses WHERE location LIKE '%{%'
				AND site IN (site_of(place), regexp_replace(site_of(place), '^[^.]*\.', '*')) OFFSET 0) a
		WHERE place <> ''
		UNION SELECT n, other.server_id FROM named, LATERAL (
			SELECT b.server_id FROM servers s JOIN listed_addresses a ON a.server_id = s.id JOIN listed_addresses b USING (location)
			WHERE s.id = named.id AND s.owner IS NOT NULL OFFSET 0) other
	)
	SELECT n, s.id, coalesce(s.origin_id, ''), coalesce((SELECT url FROM origins WHERE id = s.origin_id), ''), coalesce(s.owner, ''), s.sequence,
		ARRAY(SELECT address FROM listed_addresses WHERE server_id = s.id),
		ARRAY(SELECT address FROM confirmed_addresses WHERE server_id = s.id),
		ARRAY(SELECT launches FROM versions WHERE server_id = s.id AND launches IS NOT NULL AND (is_origin OR t.server_id = s.id)
			GROUP BY launches ORDER BY min(number)),
		(SELECT coalesce(max(number), 0) FROM versions WHERE server_id = s.id AND digest = t.digest AND t.digest IS NOT NULL), s.position
	FROM found JOIN t USING (n), LATERAL (SELECT id, origin_id, owner, sequence, position FROM servers WHERE id = found.id OFFSET 0) s
	UNION ALL
	SELECT n, '', o.id, url, coalesce(owner, ''), 0, NULL, NULL, NULL, 0, 0
	FROM found_origins, LATERAL (SELECT id, url, owner FROM origins WHERE id = found_origins.id OFFSET 0) o
	ORDER BY position`

// Histories returns, for each target, the histories that [trust.Revocation.Reach] needs, and
// perhaps others.
func (q Queries) Histories(ctx context.Context, targets ...trust.Target) (all [][]trust.History, err error) {
	n := len(targets)
	encoded, ids, digests, isOrigin := make([][]byte, n), make([]string, n), make([][]byte, n), make([]bool, n)
	for i, target := range targets {
		if encoded[i], err = jsonout.Marshal(target); err != nil {
			return nil, err
		}
		ids[i], digests[i], isOrigin[i] = target.ServerID, digestOrNull(target.Digest), target.Origin != ""
	}
	rows, err := q.db.Query(ctx, selectHistories, encoded, ids, digests, isOrigin)
	if err != nil {
		return nil, err
	}
	all = make([][]trust.History, n)
	var h trust.History
	var number int
	var versions [][]byte
	columns := []any{&number, &h.ServerID, &h.OriginID, &h.Origin, &h.Owner, &h.Sequence, &h.Listed, &h.Confirmed, &versions, &h.LastWithDigest, nil}
	_, err = pgx.ForEachRow(rows, columns, func() error {
		for _, version := range versions {
			var l Launches
			if err := jsonOf(&l).ScanBytes(version); err != nil {
				return err
			}
			h.Packages, h.Commands = append(h.Packages, l.Packages...), append(h.Commands, l.Commands...)
		}
		all[number-1] = append(all[number-1], h)
		h = trust.History{}
		return nil
	})
	return all, err
}
