//go:build linux || darwin

package faults

import (
	"context"
	"log/slog"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/store/embedded"
)

// A session is the test's own connection to a database.
type session struct {
	t    *testing.T
	conn *pgx.Conn
}

// connect waits until the database takes connections.
func connect(t *testing.T, url string) session {
	t.Helper()
	s := session{t: t}
	eventually(t, "the database takes connections", func() bool {
		s.conn, _ = pgx.Connect(t.Context(), url)
		return s.conn != nil
	})
	t.Cleanup(func() { s.conn.Close(context.WithoutCancel(t.Context())) })
	return s
}

func (s session) exec(sql string) {
	s.t.Helper()
	_, err := s.conn.Exec(s.t.Context(), sql)
	noError(s.t, err)
}

func (s session) number(sql string) (n int) {
	s.t.Helper()
	noError(s.t, s.conn.QueryRow(s.t.Context(), sql).Scan(&n))
	return n
}

// count counts the rows of "table WHERE ...".
func (s session) count(from string) int {
	s.t.Helper()
	return s.number("SELECT count(*) FROM " + from)
}

const sessions = "pg_stat_activity WHERE datname = current_database()"

// awaitBlocked waits until so many sessions wait for a lock.
func (s session) awaitBlocked(count int) {
	s.t.Helper()
	eventually(s.t, "writes wait for the lock", func() bool { return s.count(sessions+" AND wait_event_type = 'Lock'") >= count })
}

// A cluster is a PostgreSQL that one test has to itself, and so may break.
type cluster struct {
	*embedded.Postgres
	t   *testing.T
	dir string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, dir: t.TempDir()}
	c.start()
	return c
}

func (c *cluster) start() {
	c.t.Helper()
	postgres, err := embedded.StartScratch(c.t.Context(), c.dir, slog.New(slog.DiscardHandler))
	noError(c.t, err)
	c.t.Cleanup(func() { _ = postgres.Stop() }) // the test may have broken it
	c.Postgres = postgres
}
