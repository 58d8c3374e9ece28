// Package pgtest gives each test an empty PostgreSQL database of its own.
//
// The tests of a package share one server, which starts when the first of them
// asks for a database. The package must hand its TestMain to [Main]:
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/store/embedded"
)

// timeout bounds each step. It is generous because other packages may be
// compiling and testing on the same cores.
const timeout = 2 * time.Minute

// shared is the test binary's server. It is nil outside Main.
var shared *server

// Main runs the tests, then stops the server and removes its data. It returns,
// so TestMain may clean up after it; the tests still decide the exit status.
func Main(m *testing.M) {
	shared = new(server)
	m.Run()
	if err := shared.remove(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		os.Exit(1)
	}
}

// URL creates an empty database and returns its connection string, which other
// processes may use too. When the test ends the database is dropped, along with
// any sessions still open. URL is safe for parallel tests.
func URL(t testing.TB) string {
	t.Helper()
	if shared == nil {
		t.Fatal("pgtest: TestMain must call pgtest.Main")
	}
	err := shared.start()
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("pgtest:", err)
	}
	if err != nil {
		t.Fatal("pgtest:", err)
	}
	u, err := url.Parse(shared.pg.URL())
	if err != nil {
		t.Fatal("pgtest:", err)
	}

	name := fmt.Sprintf("test_%d", shared.databases.Add(1))
	if err := shared.exec("CREATE DATABASE " + name + " TEMPLATE template0"); err != nil {
		t.Fatal("pgtest:", err)
	}
	t.Cleanup(func() {
		if err := shared.exec("DROP DATABASE IF EXISTS " + name + " WITH (FORCE)"); err != nil {
			t.Error("pgtest:", err)
		}
	})
	u.Path = "/" + name
	return u.String()
}

type server struct {
	databases atomic.Int64

	once sync.Once
	dir  string
	pg   *embedded.Postgres
	err  error
}

// start starts the server on the first call, and repeats the outcome on others.
func (s *server) start() error {
	s.once.Do(func() {
		s.dir, s.err = os.MkdirTemp("", "pgtest-")
		if s.err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		s.pg, s.err = embedded.StartScratch(ctx, s.dir, slog.New(slog.DiscardHandler))
	})
	return s.err
}

func (s *server) exec(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.pg.URL())
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

// remove undoes as much of start as has happened.
func (s *server) remove() error {
	var err error
	if s.pg != nil {
		err = s.pg.Stop()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
