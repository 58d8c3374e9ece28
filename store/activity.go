package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// changedVersions are the versions that changed a server which an organisation
// may see, since a time.
const changedVersions = `
	FROM versions v WHERE v.number > 1 AND v.created_at >= $2
	AND (SELECT coalesce(owner, $1) FROM servers WHERE id = v.server_id) = $1 `

// ChangesByDay counts those versions by the day, in UTC, on which they were seen.
func (q Queries) ChangesByDay(ctx context.Context, org string, since time.Time) (map[time.Time]int, error) {
	rows, err := q.db.Query(ctx, "SELECT (v.created_at AT TIME ZONE 'UTC')::date, count(*)"+changedVersions+"GROUP BY 1", org, since)
	if err != nil {
		return nil, err
	}
	counts := map[time.Time]int{}
	var day time.Time
	var count int
	_, err = pgx.ForEachRow(rows, []any{&day, &count}, func() error {
		counts[day.UTC()] = count
		return nil
	})
	return counts, err
}

// ServerVersion is a version with the id of its server.
type ServerVersion struct {
	ServerID string
	Version
}

// LatestChanges returns the newest of those versions.
func (q Queries) LatestChanges(ctx context.Context, org string, since time.Time, limit int) ([]ServerVersion, error) {
	return collect(ctx, q, func(row pgx.Row) (v ServerVersion, err error) {
		err = row.Scan(append(v.columns(), &v.ServerID)...)
		return v, err
	}, "SELECT number, digest, label, created_at, server_id"+changedVersions+"ORDER BY v.created_at DESC LIMIT $3", org, since, limit)
}
