package sighting_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/sighting"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// front answers reports with a status that a test can change, and passes on what it accepts.
type front struct {
	status atomic.Int64
	seen   chan v1.Seen
	client *host.Client
	log    registrytest.Log
}

func newFront(t *testing.T, status int) *front {
	f := &front{seen: make(chan v1.Seen, 100)}
	f.status.Store(int64(status))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var report v1.SightingReport
		status := int(f.status.Load())
		if json.UnmarshalRead(r.Body, &report) == nil && status == http.StatusOK {
			for _, seen := range report.Seen {
				f.seen <- seen
			}
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte("{}"))
	}))
	t.Cleanup(server.Close)
	f.client = host.NewClient(host.Config{URL: server.URL, Token: "token", Org: "default"})
	return f
}

func (f *front) open(t *testing.T, dir string) *sighting.Outbox {
	return sighting.Open(t.Context(), f.client, dir, slog.New(slog.NewTextHandler(&f.log, nil)))
}

func run(id string, state v1.SightingState) v1.Seen {
	return v1.Seen{Run: id, State: state, FirstAt: time.Now(), LastAt: time.Now()}
}

func filesIn(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	return files
}

func TestALaterGuardTellsWhatAnEarlierCouldNot(t *testing.T) {
	t.Parallel()
	f, dir := newFront(t, http.StatusServiceUnavailable), t.TempDir()
	gone := f.open(t, dir)
	gone.Note(run("cut", v1.SightingRunning))
	gone.Note(run("cut", v1.SightingCutOff))
	gone.Note(run("killed", v1.SightingRunning))
	gone.Close()
	if err := os.WriteFile(filepath.Join(dir, "damaged.json"), []byte("[{"), 0o600); err != nil {
		t.Fatal(err)
	}

	f.status.Store(http.StatusOK)
	f.open(t, dir).Close()
	if len(f.seen) != 2 {
		t.Fatalf("got %d, want 2", len(f.seen))
	}
	if cut, killed := <-f.seen, <-f.seen; cut.State != v1.SightingCutOff || killed.State != v1.SightingStopped || !killed.EndedAt.After(killed.LastAt) {
		t.Errorf("got %+v and %+v", cut, killed)
	}
	if left := filesIn(dir); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}

func TestAGuardThatLivesIsNotTakenForGone(t *testing.T) {
	t.Parallel()
	f, dir := newFront(t, http.StatusOK), t.TempDir()
	living := f.open(t, dir)
	defer living.Close()
	living.Note(run("living", v1.SightingRunning))
	<-f.seen
	f.open(t, dir).Close()
	if len(f.seen) > 0 || len(filesIn(dir)) != 1 {
		t.Errorf("%d more were sent, and the files are %v", len(f.seen), filesIn(dir))
	}
}

func TestARegistryWithoutAnInventoryCausesNoNoise(t *testing.T) {
	t.Parallel()
	f, dir := newFront(t, http.StatusNotFound), t.TempDir()
	outbox := f.open(t, dir)
	outbox.Note(run("a", v1.SightingStopped))
	outbox.Close()
	if said := strings.TrimSpace(f.log.String()); said != "" || len(filesIn(dir)) > 0 {
		t.Errorf("it said %q, and left %v", said, filesIn(dir))
	}
}
