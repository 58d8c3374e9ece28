//go:build linux || darwin

package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// parentEnv turns the test binary into a stand-in for carded, which runs a
// server in the data directory that the variable names.
const parentEnv = "EMBEDDED_TEST_PARENT"

func TestMain(m *testing.M) {
	if dataDir := os.Getenv(parentEnv); dataDir != "" {
		if err := runParent(dataDir); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// runParent prints the server's URL and stops it when standard input closes.
// It acknowledges an interrupt and carries on, like a carded that is draining.
func runParent(dataDir string) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() { fmt.Println(<-interrupts) }()

	pg, err := Start(context.Background(), dataDir, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	fmt.Println(pg.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	return pg.Stop()
}

// A parent is a process in runParent, alone in its process group.
type parent struct {
	*exec.Cmd
	stdin  io.Closer
	stdout *bufio.Reader
}

func startParent(t *testing.T, dataDir string) parent {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(os.Environ(), parentEnv+"="+dataDir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return parent{cmd, stdin, bufio.NewReader(stdout)}
}

func (p parent) readLine(t *testing.T) string {
	t.Helper()
	line, err := p.stdout.ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line)
}

func testLog(t *testing.T) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), nil))
}

// mustStart starts a scratch server, which spares the tests initdb's syncing.
func mustStart(t *testing.T, dataDir string) *Postgres {
	t.Helper()
	pg, err := StartScratch(t.Context(), dataDir, testLog(t))
	must(t, err)
	t.Cleanup(func() { _ = pg.Stop() })
	return pg
}

func wantRefusal(t *testing.T, dataDir, want string) {
	t.Helper()
	pg, err := Start(t.Context(), dataDir, testLog(t))
	if err == nil {
		must(t, pg.Stop())
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("Start: got error %v, want one with %q", err, want)
	}
}

// query runs sql in a session of its own and returns its first value, if any.
func query(t *testing.T, url, sql string) (string, error) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil || len(results[0].Rows) == 0 {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

func wantValue(t *testing.T, url, sql, want string) {
	t.Helper()
	if got, err := query(t, url, sql); got != want || err != nil {
		t.Errorf("%s: got %q, %v; want %q", sql, got, err, want)
	}
}

func storeNote(t *testing.T, url string) {
	t.Helper()
	wantValue(t, url, "CREATE TABLE notes AS SELECT 'kept' AS note", "")
}

func wantNote(t *testing.T, url string) {
	t.Helper()
	wantValue(t, url, "SELECT note FROM notes", "kept")
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := poll(ctx, func() (bool, error) { return done(), nil }); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
