package store_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) *store.Store {
	t.Helper()
	db, err := store.Open(t.Context(), url)
	check(t, err)
	t.Cleanup(db.Close)
	return db
}

// session returns a function that runs SQL on one connection.
func session(t *testing.T, url string) func(sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { conn.Close(t.Context()) })
	return func(sql string) {
		t.Helper()
		_, err := conn.Exec(t.Context(), sql)
		check(t, err)
	}
}

func TestChangesMissNothingWhenCommitsCross(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	db, first, second := open(t, url), session(t, url), session(t, url)
	var cursor store.Cursor
	expect := func(want ...string) {
		t.Helper()
		changes, err := db.CatalogChanges(t.Context(), cursor)
		check(t, err)
		var names []string
		for _, org := range changes.Organizations {
			names = append(names, org.Name)
		}
		cursor = changes.Cursor
		if !slices.Equal(names, want) {
			t.Fatalf("got %v, want %v", names, want)
		}
	}
	expect("default")

	first("BEGIN; INSERT INTO organizations VALUES ('begun first')")
	second("INSERT INTO organizations VALUES ('committed first')")
	expect("committed first")
	expect()
	first("COMMIT")
	expect("begun first")

	first("BEGIN; INSERT INTO organizations VALUES ('newest, and running')")
	expect()
	first("COMMIT")
	expect("newest, and running")

	first("BEGIN; INSERT INTO organizations VALUES ('undone'); ROLLBACK")
	second("UPDATE organizations SET created_at = now() WHERE name = 'default'")
	expect("default")

	second("VACUUM FULL instance") // new storage, as after a restore
	if _, err := db.CatalogChanges(t.Context(), cursor); !errors.Is(err, store.ErrNewHistory) {
		t.Errorf("got %v, want ErrNewHistory", err)
	}
}

func TestHistoryCannotBeRewritten(t *testing.T) {
	t.Parallel()
	db := open(t, pgtest.URL(t))
	_, err := db.Pool().Exec(t.Context(), `INSERT INTO tokens (id, hash, name, role, expires_at) VALUES
		('ses_live', 'a', '', '', now() + interval '1 hour'), ('tok_expired', 'b', '', '', now() - interval '1 year')`)
	check(t, err)
	statements := []string{
		"DELETE FROM tokens WHERE id = 'ses_live'", "DELETE FROM tokens WHERE id = 'tok_expired'",
		"UPDATE versions SET label = ''", "UPDATE blobs SET body = ''", "UPDATE version_documents SET url = ''",
		"UPDATE confirmed_addresses SET address = ''", "UPDATE approvals SET note = ''",
	}
	for table := range strings.FieldsSeq("versions blobs version_documents confirmed_addresses approvals revocations servers tokens organizations") {
		statements = append(statements, "DELETE FROM "+table, "TRUNCATE "+table+" CASCADE")
	}
	for _, sql := range statements {
		if _, err := db.Pool().Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}

func TestConcurrentOpen(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	var replicas sync.WaitGroup
	for range 4 {
		replicas.Go(func() {
			db, err := store.Open(t.Context(), url)
			if err != nil {
				t.Error(err)
				return
			}
			db.Close()
		})
	}
	replicas.Wait()
}

func TestInterruptedMigrationIsRepeated(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	exec := session(t, url)
	// The step stops part of the way, which leaves what a killed process would.
	exec("CREATE TABLE approvals ()")
	if _, err := store.Open(t.Context(), url); err == nil {
		t.Fatal("the step was not interrupted")
	}
	exec("DO $$ BEGIN ASSERT (SELECT dirty FROM schema_migrations); END $$; DROP TABLE approvals")
	_, err := open(t, url).CatalogChanges(t.Context(), store.Cursor{})
	check(t, err)
}

func TestNewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	open(t, url)
	session(t, url)("UPDATE schema_migrations SET version = 9999")
	if _, err := store.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Errorf("got %v", err)
	}
}
