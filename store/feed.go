package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
)

// Replicas follow the database by two feeds, each with its own cursor, so that no amount
// of work on the catalog can hold up a revocation. Neither misses anything, in whatever
// order transactions commit.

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

// isAllTime reports whether a window is that of a cursor which has read nothing.
func isAllTime(window []any) bool { return window[0] == uint64(0) }

// follow calls read on one instant of the database, with the arguments that select what
// was written since a cursor. If nothing has committed since, it does not call it.
func (s *Store) follow(ctx context.Context, since Cursor, read func(q Queries, window []any) error) (now Cursor, err error) {
	err = pgx.BeginTxFunc(ctx, prompt{s.feed}, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `
			SELECT concat(extract(epoch FROM pg_postmaster_start_time()), ' ', pg_relation_filenode('instance'),
					' ', extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time())),
				pg_snapshot_xmax(pg_current_snapshot()), ARRAY(SELECT pg_snapshot_xip(pg_current_snapshot()))`).Scan(&now.history, &now.next, &now.running)
		switch {
		case err != nil:
			return err
		case since.history != "" && (since.history != now.history || now.next < since.next):
			return ErrNewHistory
		case since.history != "" && since.next == now.next && len(since.running) == 0:
			return nil
		}
		return read(Queries{tx}, since.window(now))
	})
	return now, err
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
