// Package store keeps the registry in PostgreSQL. It holds all of the SQL.
//
// It checks no permission and makes no decision.
//
// Writes happen inside [Store.Write]. Replicas learn of them, their own
// included, from [Store.UrgentChanges] and [Store.CatalogChanges].
package store

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrNotFound means that no row has the given key.
var ErrNotFound = errors.New("not found")

// Store is a connection pool to a migrated database.
type Store struct {
	Queries
	pools
	afterJournaled atomic.Pointer[func(ctx context.Context, urgently bool)]
}

// Queries are the reads, which work both on their own and inside a transaction.
type Queries struct {
	db interface {
		Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
		Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
		QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	}
}

// Open connects to a database and brings its schema up to date. Any number of
// processes may do so at once.
func Open(ctx context.Context, url string) (*Store, error) {
	pools, err := newPools(ctx, url)
	if err != nil {
		return nil, err
	}
	s := &Store{Queries: Queries{pools.pool}, pools: pools}
	if err := migrateUp(ctx, s.pool); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close waits for the connections in use, and closes them all.
func (s *Store) Close() { s.close() }

// Pool returns the connections, for the job queue.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Tx is a transaction that writes.
type Tx struct {
	Queries
	tx pgx.Tx
	// batch holds the writes whose results nobody waits for. They go in one round
	// trip with the commit, so the transaction's own reads do not see them.
	batch pgx.Batch
	// announce makes the commit wake all replicas. They find a change without it
	// too, at their next poll.
	announce bool
	// journaled means that the transaction may have changed the [Journal].
	journaled bool
}

// Write runs do in a transaction, and commits unless it returns an error.
func (s *Store) Write(ctx context.Context, do func(*Tx) error) error {
	journaled, err := write(ctx, s.pool, do)
	if err == nil && journaled {
		s.keepJournal(ctx, false)
	}
	return err
}

// WriteUrgently is [Store.Write] on connections that no crawl can take. It is for short
// transactions that take trust away. After the commit it calls meanwhile, while the journal is written.
func (s *Store) WriteUrgently(ctx context.Context, do func(*Tx) error, meanwhile func() error) error {
	journaled, err := write(ctx, s.urgent, do)
	if err != nil {
		return err
	}
	var keeping sync.WaitGroup
	defer keeping.Wait()
	if journaled {
		keeping.Go(func() { s.keepJournal(ctx, true) })
	}
	return meanwhile()
}

// Urgent returns the reads on the connections of [Store.WriteUrgently].
func (s *Store) Urgent() Queries { return Queries{s.urgent} }

// Feed returns the reads on the feeds' own connections.
func (s *Store) Feed() Queries { return Queries{s.feed} }

// AfterJournaled has each write that may have changed the [Journal] call keep before it returns.
func (s *Store) AfterJournaled(keep func(ctx context.Context, urgently bool)) {
	s.afterJournaled.Store(&keep)
}

func (s *Store) keepJournal(ctx context.Context, urgently bool) {
	if keep := s.afterJournaled.Load(); keep != nil {
		(*keep)(ctx, urgently)
	}
}

func write(ctx context.Context, pool *pgxpool.Pool, do func(*Tx) error) (journaled bool, err error) {
	err = pgx.BeginTxFunc(ctx, prompt{pool}, pgx.TxOptions{}, func(tx pgx.Tx) (err error) {
		journaled, err = runIn(ctx, tx, do)
		return err
	})
	return journaled, err
}

func runIn(ctx context.Context, tx pgx.Tx, do func(*Tx) error) (journaled bool, err error) {
	t := &Tx{Queries: Queries{tx}, tx: tx}
	if err := do(t); err != nil {
		return false, err
	}
	if t.announce {
		t.batch.Queue("NOTIFY " + changesChannel)
	}
	return t.journaled, t.Flush(ctx)
}

// Flush sends the writes that wait for the commit, so that the transaction's own reads see them.
func (t *Tx) Flush(ctx context.Context) error {
	if t.batch.Len() == 0 {
		return nil
	}
	batch := t.batch
	t.batch = pgx.Batch{}
	return t.tx.SendBatch(ctx, &batch).Close()
}

// TxID names a transaction, so that one whose commit got no answer can be asked about.
type TxID string

// ID returns the transaction's id.
func (t *Tx) ID(ctx context.Context) (id TxID, err error) {
	err = t.db.QueryRow(ctx, "SELECT pg_current_xact_id()::text").Scan(&id)
	return id, err
}

// Committed reports whether a transaction took effect. It fails while that is still open.
func (s *Store) Committed(ctx context.Context, id TxID) (bool, error) {
	var status *string
	err := s.pool.QueryRow(ctx, "SELECT pg_xact_status($1::text::xid8)", id).Scan(&status)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == pgerrcode.InvalidParameterValue {
		return false, nil // a crash or a failover lost all trace of it
	}
	if err != nil || status == nil {
		return false, err
	}
	if *status == "in progress" {
		return false, errors.New("an earlier transaction is still open")
	}
	return *status == "committed", nil
}

// Pgx returns the transaction, so that jobs can be queued in it.
func (t *Tx) Pgx() pgx.Tx { return t.tx }

// change queues a write that replicas must learn of at once.
func (t *Tx) change(sql string, args ...any) {
	t.announce = true
	t.batch.Queue(sql, args...)
}

// IsUnavailable reports whether an error means that the database cannot serve
// now, so that the same request may succeed later.
func IsUnavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true // whatever reason the server gave
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A primary turns read-only when it is demoted in a failover.
		return pgerrcode.IsConnectionException(refusal.Code) || pgerrcode.IsInsufficientResources(refusal.Code) ||
			pgerrcode.IsOperatorIntervention(refusal.Code) || refusal.Code == pgerrcode.ReadOnlySQLTransaction ||
			refusal.Code == pgerrcode.IdleInTransactionSessionTimeout
	}
	_, cut := errors.AsType[net.Error](err)
	return cut || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) || pgconn.SafeToRetry(err)
}

// IsFull reports whether an error means that the database has no room to write.
func IsFull(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == pgerrcode.DiskFull
}
