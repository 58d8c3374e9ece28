package store

import (
	"context"
	"errors"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// ErrNameTaken means that the organisation has chosen a name for another server.
var ErrNameTaken = errors.New("another server has that name")

// SetExportName stores the name of a server that the transaction has locked, or with ""
// gives it its default again. It reports whether that changed anything.
func (t *Tx) SetExportName(ctx context.Context, org, serverID, name string) (changed bool, err error) {
	t.announce = true
	tag, err := t.db.Exec(ctx, `
		INSERT INTO export_names (name, org, server_id, sequence)
		SELECT $1, $2, $3, `+nextRulingSequence+`
		WHERE $1::text IS DISTINCT FROM (SELECT name FROM export_names WHERE server_id = $3 AND org = $2)
		ON CONFLICT (server_id, org) DO UPDATE SET name = excluded.name, sequence = excluded.sequence`, orNull(name), org, serverID)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == pgerrcode.UniqueViolation {
		return false, ErrNameTaken
	}
	return tag.RowsAffected() > 0, err
}

// ServerWithExportName returns the id of the server for which an organisation chose a name, or "".
func (q Queries) ServerWithExportName(ctx context.Context, org, name string) (id string, err error) {
	err = q.db.QueryRow(ctx, "SELECT server_id FROM export_names WHERE org = $1 AND name = $2", org, name).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", nil
	}
	return id, err
}
