package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/trust"
)

// ComparisonKey names a stored comparison.
type ComparisonKey struct {
	ServerID string
	Key      card.Fingerprint
}

// KeyOf returns the key of a baseline's comparison with its server.
func KeyOf(baseline *trust.Baseline, server *trust.Server) ComparisonKey {
	return ComparisonKey{server.ID, baseline.ComparisonKey(server)}
}

// comparisons returns those of the servers that a query selects.
func (q Queries) comparisons(ctx context.Context, servers string, args ...any) (map[ComparisonKey]trust.Comparison, error) {
	rows, err := q.db.Query(ctx, "SELECT server_id, key, content FROM comparisons WHERE server_id IN ("+servers+")", args...)
	if err != nil {
		return nil, err
	}
	all := map[ComparisonKey]trust.Comparison{}
	var key ComparisonKey
	var comparison trust.Comparison
	_, err = pgx.ForEachRow(rows, []any{&key.ServerID, digestColumn{&key.Key}, jsonOf(&comparison)}, func() error {
		all[key], comparison = comparison, trust.Comparison{}
		return nil
	})
	return all, err
}

// ForgetComparisons drops those of a server that the transaction has locked.
func (t *Tx) ForgetComparisons(serverID string) {
	t.batch.Queue("DELETE FROM comparisons WHERE server_id = $1", serverID)
}

// PutComparisons stores comparisons in brief.
func (t *Tx) PutComparisons(all map[ComparisonKey]trust.Comparison) error {
	if len(all) == 0 {
		return nil
	}
	var serverIDs []string
	var keys, contents [][]byte
	for key, comparison := range all {
		content, err := jsonout.Marshal(comparison.Brief())
		if err != nil {
			return err
		}
		serverIDs, keys, contents = append(serverIDs, key.ServerID), append(keys, key.Key[:]), append(contents, content)
	}
	t.batch.Queue("INSERT INTO comparisons SELECT * FROM unnest($1::text[], $2::bytea[], $3::bytea[]) ORDER BY 1, 2 ON CONFLICT DO NOTHING", serverIDs, keys, contents)
	return nil
}
