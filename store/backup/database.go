package backup

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A Database is a registry's PostgreSQL. A backup covers the schema that its
// connections use, and no other.
type Database struct {
	// URL is as `carded serve` takes it, in the postgres:// form.
	URL string
	// Programs is the folder of pg_dump and pg_restore. If it is empty they
	// are looked for on PATH.
	Programs string
}

const connectTimeout = 10 * time.Second

// connect runs no migration, so that a backup leaves an older release's data as it is.
func (d Database) connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := pgxpool.ParseConfig(d.URL)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return pgx.ConnectConfig(ctx, config.ConnConfig)
}

// transact commits only if do succeeds. PostgreSQL rolls back if this process dies first.
func (d Database) transact(ctx context.Context, do func(pgx.Tx) error) error {
	conn, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return pgx.BeginFunc(ctx, conn, do)
}

// contents is what a database holds.
type contents struct {
	schema                string
	hasTables, isRegistry bool
	// newestKey is nil until a registry has started.
	newestKey ed25519.PublicKey
}

func (d Database) survey(ctx context.Context) (found contents, err error) {
	conn, err := d.connect(ctx)
	if err != nil {
		return found, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, `
		SELECT current_schema(), count(*) > 0, count(*) FILTER (WHERE tablename IN ('instance', 'signing_keys')) = 2
		FROM pg_tables WHERE schemaname = current_schema()`).Scan(&found.schema, &found.hasTables, &found.isRegistry)
	if err == nil && found.isRegistry {
		err = conn.QueryRow(ctx, "SELECT (SELECT public_key FROM signing_keys ORDER BY position DESC LIMIT 1)").Scan((*[]byte)(&found.newestKey))
	}
	return found, err
}

// idlePatience lets the sessions of a replica that has just stopped disappear.
const idlePatience = 2 * time.Second

// awaitIdle fails if a replica is connected. It knows them by their user, so that
// a monitoring agent's session is no obstacle.
func (d Database) awaitIdle(ctx context.Context) error {
	conn, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for began := time.Now(); time.Since(began) < idlePatience; time.Sleep(idlePatience / 20) {
		var busy bool
		err := conn.QueryRow(ctx, `
			SELECT EXISTS (SELECT FROM pg_stat_activity
				WHERE datname = current_database() AND usename = session_user AND pid <> pg_backend_pid())`).Scan(&busy)
		if err != nil || !busy {
			return err
		}
	}
	return errors.New("the database is in use; stop every replica, and end this user's other sessions")
}

// emptySchema drops what any release has made, since the backup may be from an
// earlier one. The schema itself and extensions stay: they may be another user's.
const emptySchema = `
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('DROP %s IF EXISTS %s CASCADE', o.type, o.identity)
        FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
        WHERE d.refclassid = 'pg_namespace'::regclass
            AND d.refobjid = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
            AND o.type IN ('table', 'view', 'materialized view', 'sequence', 'function', 'procedure', 'type')
            AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = d.classid AND e.objid = d.objid AND e.deptype IN ('e', 'i'))
        ORDER BY o.type <> 'table'
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;
`
