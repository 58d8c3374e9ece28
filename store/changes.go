package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/trust"
)

const changesChannel = "carded_changes"

// Cursor marks what a replica has read. The zero value has read nothing.
type Cursor struct {
	// history changes when PostgreSQL restarts, fails over or has its tables
	// restored. Any of these may have taken back writes. It also changes when one
	// backend crashes: the recovery keeps the start time but resets the statistics,
	// and hands out again the transaction ids that had not reached the disk.
	history string
	// next and running are the transactions that the snapshot could not see:
	// those from next on, and those that were still running.
	next    uint64
	running []uint64
}

// ErrNewHistory means that a cursor is of no use any more: read from the start.
var ErrNewHistory = errors.New("the database was restarted or restored")

// Changes are the rows that were written after a cursor, as of one instant.
type Changes struct {
	Cursor        Cursor
	SequenceFloor int64
	// Keys are all of them.
	Keys          []SigningKey
	Organizations []Organization
	Tokens        []Token
	// Servers come with their baselines, each compared with the current version.
	Servers     []*trust.Server
	Revocations []*trust.Revocation
}

// IsEmpty reports whether nothing at all has committed since the cursor.
func (c Changes) IsEmpty() bool { return c.Keys == nil }

// unseen selects rows by the arguments from [Cursor.window].
const unseen = "(%[1]s >= $1 AND %[1]s < $2 OR %[1]s = ANY($3))"

func changed(column string) string { return fmt.Sprintf(unseen, column) }

// window bounds the transaction ids above, because rows restored from another
// cluster can carry ids that this one has not reached.
func (c Cursor) window(now Cursor) []any {
	if c.history == "" {
		return []any{uint64(0), uint64(math.MaxUint64), []uint64{}}
	}
	return []any{c.next, now.next, c.running}
}

// Changes returns what was written after a cursor. It misses nothing, in
// whatever order transactions commit.
func (s *Store) Changes(ctx context.Context, since Cursor) (c Changes, err error) {
	err = pgx.BeginTxFunc(ctx, prompt{s.feed}, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `
			SELECT sequence_floor, concat(extract(epoch FROM pg_postmaster_start_time()), ' ', pg_relation_filenode('instance'),
					' ', extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time())),
				pg_snapshot_xmax(pg_current_snapshot()), ARRAY(SELECT pg_snapshot_xip(pg_current_snapshot()))
			FROM instance`).Scan(&c.SequenceFloor, &c.Cursor.history, &c.Cursor.next, &c.Cursor.running)
		switch {
		case err != nil:
			return err
		case since.history != "" && (since.history != c.Cursor.history || c.Cursor.next < since.next):
			return ErrNewHistory
		case since.history != "" && since.next == c.Cursor.next && len(since.running) == 0:
			return nil // nothing has committed
		}
		return c.read(ctx, Queries{tx}, since.window(c.Cursor))
	})
	return c, err
}

func (c *Changes) read(ctx context.Context, q Queries, window []any) (err error) {
	if c.Keys, err = q.SigningKeys(ctx); err != nil {
		return err
	}
	if c.Organizations, err = collect(ctx, q, scanOrganization, selectOrganizations+"WHERE "+changed("o.changed"), window...); err != nil {
		return err
	}
	if c.Tokens, err = collect(ctx, q, scanToken, selectTokens+"WHERE "+changed("changed"), window...); err != nil {
		return err
	}
	if c.Servers, err = collect(ctx, q, scanServer, selectServers+"WHERE "+changed("s.changed")+" ORDER BY s.position", window...); err != nil {
		return err
	}
	if err = c.readBaselines(ctx, q, window); err != nil {
		return err
	}
	// A crawl can widen a revocation without touching its row.
	c.Revocations, err = collect(ctx, q, scanRevocation, `
		WITH s AS (SELECT id, origin_id FROM servers WHERE `+changed("changed")+`)`+selectRevocations+`
		WHERE r.id IN (
			SELECT id FROM revocations WHERE `+changed("changed")+`
			UNION SELECT r.id FROM s JOIN revocations r ON r.server_id = s.id
			UNION SELECT r.id FROM s JOIN origins o ON o.id = s.origin_id JOIN revocations r ON r.origin_location = o.location
			UNION SELECT r.id FROM s JOIN versions v ON v.server_id = s.id JOIN revocations r ON r.digest = v.digest)`, window...)
	return err
}

func (c *Changes) readBaselines(ctx context.Context, q Queries, window []any) error {
	if err := q.attachRulings(ctx, c.Servers, changed("s.changed"), window...); err != nil {
		return err
	}
	for _, server := range c.Servers {
		server.Compact()
		for i := range server.Baselines {
			baseline := &server.Baselines[i]
			if !baseline.NeedsFacts(server) {
				continue
			}
			_, approved, err := q.Version(ctx, server.ID, baseline.Number)
			if err != nil {
				return err
			}
			current := approved
			if baseline.Number != server.Number {
				if _, current, err = q.Version(ctx, server.ID, server.Number); err != nil {
					return err
				}
			}
			baseline.Compare(approved, current, server)
			baseline.Changes = baseline.Changes.Brief()
		}
	}
	return nil
}

// listenerPing is how often a silent listener checks that it is still connected.
const listenerPing = 30 * time.Second

// Listen calls wake once it is listening, and then after each announced commit,
// until the context ends or the connection is lost.
func (s *Store) Listen(ctx context.Context, wake func()) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for {
		// Repeating LISTEN is harmless, and fails on a connection that has died.
		patience, cancel := context.WithTimeout(ctx, listenerPing)
		_, err := conn.Exec(patience, "LISTEN "+changesChannel)
		listening := err == nil
		for err == nil {
			wake()
			_, err = conn.WaitForNotification(patience)
		}
		cancel()
		if !listening || !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
}
