package site_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/carded-mcp/carded/test/testkit/site"
)

type answer struct {
	status                  int
	body, etag, contentType string
}

func get(t *testing.T, url, etag string) answer {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("If-None-Match", etag)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{resp.StatusCode, string(body), resp.Header.Get("ETag"), resp.Header.Get("Content-Type")}
}

func TestContentChanges(t *testing.T) {
	s := site.Start()
	defer s.Close()
	url := s.URL + "/card"

	s.Put("/card", []byte("1"))
	first := get(t, url, "")
	if first.body != "1" || first.contentType != "application/json" {
		t.Errorf("first answer = %+v", first)
	}
	get(t, url, first.etag)
	s.Put("/card", []byte("2"))
	get(t, url, first.etag)
	s.Handle("/card", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	get(t, url, "")
	s.Remove("/card")
	get(t, url, "")
	s.Fallback(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	get(t, url, "")

	var statuses []int
	for _, r := range s.Requests() {
		statuses = append(statuses, r.Status)
	}
	if want := []int{200, 304, 200, 418, 404, 200}; !slices.Equal(statuses, want) {
		t.Fatalf("statuses = %v, want %v", statuses, want)
	}
	if r := s.Requests()[1]; r.Method != http.MethodGet || r.Path != "/card" || r.Header.Get("If-None-Match") != first.etag {
		t.Errorf("second request = %+v", r)
	}
	s.ResetRequests()
	if got := s.Requests(); len(got) != 0 {
		t.Errorf("after a reset: %v", got)
	}
}

func TestPutDir(t *testing.T) {
	s := site.Start()
	defer s.Close()
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{".well-known/mcp.json": {Data: []byte("{}")}}); err != nil {
		t.Fatal(err)
	}
	if err := s.PutDir(dir); err != nil {
		t.Fatal(err)
	}
	if got := get(t, s.URL+"/.well-known/mcp.json", ""); got.body != "{}" {
		t.Errorf("answer = %+v", got)
	}
	if err := s.PutDir(filepath.Join(dir, "absent")); err == nil {
		t.Error("a missing directory was accepted")
	}
}

func TestCloseEndsStreams(t *testing.T) {
	s := site.Start()
	defer s.Close()
	ended := make(chan struct{})
	s.Handle("/events", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(ended)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	resp, err := http.Get(s.URL + "/events")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got := s.Requests(); len(got) != 1 || got[0].Status != http.StatusOK {
		t.Errorf("while streaming, requests = %v", got)
	}
	s.Close()
	<-ended
}

func TestStartOnIsForLoopback(t *testing.T) {
	for _, ip := range []string{"", "0.0.0.0", "localhost"} {
		if s, err := site.StartOn(ip); err == nil {
			s.Close()
			t.Errorf("listened on %q", ip)
		}
	}
}
