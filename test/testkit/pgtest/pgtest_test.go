package pgtest_test

import (
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestEachTestGetsAnEmptyDatabase(t *testing.T) {
	for i := range 4 {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			conn, err := pgx.Connect(t.Context(), pgtest.URL(t))
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close(t.Context())
			if _, err := conn.Exec(t.Context(), "CREATE TABLE only_once ()"); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestDatabaseIsDroppedDespiteOpenSession(t *testing.T) {
	var (
		url  string
		conn *pgx.Conn
		err  error
	)
	t.Run("owner", func(t *testing.T) {
		url = pgtest.URL(t)
		if conn, err = pgx.Connect(t.Context(), url); err != nil {
			t.Fatal(err)
		}
	})
	if conn == nil {
		return
	}
	defer conn.Close(t.Context())
	if _, err := pgx.Connect(t.Context(), url); err == nil {
		t.Error("the database outlived its test")
	}
}
