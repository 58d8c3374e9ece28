//go:build linux || darwin

package embedded

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestRestartRightAfterParentIsKilled(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	p := startParent(t, dataDir)
	storeNote(t, p.readLine(t))
	for range 3 {
		must(t, p.Process.Kill())
		p = startParent(t, dataDir)
		wantNote(t, p.readLine(t))
	}
	must(t, p.stdin.Close())
	must(t, p.Wait())
}

func TestServerStopsWithItsParent(t *testing.T) {
	if !hasProcFS() {
		t.Skip("only Linux signals a parent's death")
	}
	t.Parallel()
	dataDir := t.TempDir()
	p := startParent(t, dataDir)
	p.readLine(t)
	must(t, p.Process.Kill())
	waitFor(t, "a clean shutdown", func() bool { return !exists(dataDir, clusterName, pidFileName) })
}

func TestRestartAfterKillDuringInitdb(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	p := startParent(t, dataDir)
	waitFor(t, "initdb", func() bool { return exists(dataDir, stagingName, "global", "pg_control") })
	must(t, p.Process.Kill())

	storeNote(t, mustStart(t, dataDir).URL())
}

func TestHalfMadeClusterIsReplaced(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dataDir, stagingName, "base"), 0o700))
	must(t, os.Mkdir(filepath.Join(dataDir, clusterName), 0o700))

	storeNote(t, mustStart(t, dataDir).URL())
}

func TestOrphanIsShutDown(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	c, err := openCluster(t.Context(), dataDir, scratch, testLog(t))
	must(t, err)
	orphan, err := c.serve(t.Context())
	must(t, err)
	t.Cleanup(func() { _ = orphan.stop() })
	storeNote(t, c.socket.url())
	// Closing our files is all that a kill does where the server is not told.
	must(t, c.close())

	wantNote(t, mustStart(t, dataDir).URL())
	must(t, orphan.wait(t.Context()))
}

func TestRestartAfterServerIsKilled(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	c, err := openCluster(t.Context(), dataDir, durable, slog.New(slog.DiscardHandler))
	must(t, err)
	server, err := c.serve(t.Context())
	must(t, err)
	storeNote(t, c.socket.url())
	must(t, server.os.Kill())
	if err := server.wait(t.Context()); err == nil {
		t.Error("wait hid that the server was killed")
	}
	must(t, c.close())

	// The dead server's pid passes to another process of the same user.
	dir := filepath.Join(dataDir, clusterName)
	a, err := accountFor(dir)
	must(t, err)
	stranger := a.command(t.Context(), "sleep", "600")
	must(t, stranger.Start())
	for _, name := range []string{pidFileName, socketName + ".lock"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		_, rest, _ := strings.Cut(string(text), "\n")
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(strconv.Itoa(stranger.Process.Pid)+"\n"+rest), 0o600))
	}

	wantNote(t, mustStart(t, dataDir).URL())

	must(t, stranger.Process.Signal(syscall.SIGTERM))
	if err := stranger.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Errorf("the other process was disturbed: %v", err)
	}
}

func TestServerStartedByHandIsLeftAlone(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	c, err := openCluster(t.Context(), dataDir, scratch, testLog(t))
	must(t, err)
	// Such a server holds no lock of ours.
	must(t, c.serverLock.Close())
	c.serverLock, err = os.Open(os.DevNull)
	must(t, err)
	byHand, err := c.serve(t.Context())
	must(t, err)
	t.Cleanup(func() { _ = byHand.stop() })
	must(t, c.close())

	wantRefusal(t, dataDir, "Is another postmaster")

	if state := readPIDFile(c.dir); state.pid != byHand.os.Pid || !state.ready {
		t.Errorf("its pid file now says %+v", state)
	}
}
