//go:build linux || darwin

package embedded

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestDataSurvivesARestart(t *testing.T) {
	t.Parallel()
	dataDir := filepath.Join(t.TempDir(), "not", "yet")
	ctx, cancel := context.WithCancel(t.Context())
	pg, err := Start(ctx, dataDir, testLog(t))
	cancel() // The server must outlive the context of its start.
	must(t, err)

	for setting, want := range map[string]string{
		"fsync":              "on",
		"synchronous_commit": "on",
		"data_checksums":     "on",
		"server_encoding":    "UTF8",
		"listen_addresses":   "",
	} {
		wantValue(t, pg.URL(), "SHOW "+setting, want)
	}
	wantValue(t, pg.URL(), "SELECT DISTINCT datcollate FROM pg_database", "C")
	storeNote(t, pg.URL())

	idle, err := pgx.Connect(t.Context(), pg.URL())
	must(t, err)
	defer idle.Close(t.Context())
	must(t, pg.Stop())
	must(t, pg.Stop())

	wantNote(t, mustStart(t, dataDir).URL())
}

func TestAwkwardPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	// The client must not be led astray, nor the server.
	t.Setenv("PGPORT", "1")
	t.Setenv("PGDATA", "elsewhere")

	previous := "data"
	pg := mustStart(t, previous)
	storeNote(t, pg.URL())
	must(t, pg.Stop())
	for _, dataDir := range []string{"with space", `é+&%#?'"$`, "a,b", strings.Repeat("long ", 40)} {
		must(t, os.Rename(previous, dataDir))
		previous = dataDir
		pg := mustStart(t, dataDir)
		wantNote(t, pg.URL())
		must(t, pg.Stop())
	}
}

func TestCreationInAnAwkwardPath(t *testing.T) {
	t.Parallel()
	dataDir := filepath.Join(t.TempDir(), strings.Repeat(`it's "$long", `, 12))
	storeNote(t, mustStart(t, dataDir).URL())

	link, err := aliasByLink(filepath.Join(dataDir, clusterName))
	must(t, err)
	wantNote(t, link.url())
	must(t, link.Close())
	if exists(filepath.Dir(link.dir)) {
		t.Errorf("%s was left behind", link.dir)
	}
}

func TestSecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	first := startParent(t, dataDir)
	url := first.readLine(t)

	wantRefusal(t, dataDir, "in use by another carded")

	storeNote(t, url)
	must(t, first.stdin.Close())
	must(t, first.Wait())
}

func TestCtrlCSparesTheServer(t *testing.T) {
	t.Parallel()
	p := startParent(t, t.TempDir())
	url := p.readLine(t)

	// A terminal signals the whole foreground process group.
	must(t, syscall.Kill(-p.Process.Pid, syscall.SIGINT))
	p.readLine(t)

	wantValue(t, url, "SELECT 'alive' FROM pg_sleep(0.2)", "alive")
	must(t, p.stdin.Close())
	must(t, p.Wait())
}

func TestCancelledStartCanBeRepeated(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_ = poll(ctx, func() (bool, error) { return exists(dataDir, stagingName, "PG_VERSION"), nil })
	}()
	if _, err := Start(ctx, dataDir, testLog(t)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want %v", err, context.Canceled)
	}
	storeNote(t, mustStart(t, dataDir).URL())
}

func TestFailureQuotesTheServer(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	must(t, mustStart(t, dataDir).Stop())
	must(t, os.WriteFile(filepath.Join(dataDir, clusterName, "postgresql.conf"), []byte("no_such_setting = 1\n"), 0o600))

	wantRefusal(t, dataDir, `unrecognized configuration parameter "no_such_setting"`)
}

func TestUnusableDataIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ name, file, content, want string }{
		{"another version", "PG_VERSION", "99\n", "needs PostgreSQL 99"},
		{"damaged version", "PG_VERSION", "", "is not a cluster"},
		{"someone else's files", "thesis.txt", "precious", "is not a cluster"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			dataDir := t.TempDir()
			file := filepath.Join(dataDir, clusterName, tt.file)
			must(t, os.Mkdir(filepath.Dir(file), 0o700))
			must(t, os.WriteFile(file, []byte(tt.content), 0o600))

			wantRefusal(t, dataDir, tt.want)

			if got, err := os.ReadFile(file); string(got) != tt.content || err != nil {
				t.Errorf("%s now holds %q, %v", tt.file, got, err)
			}
		})
	}
}
