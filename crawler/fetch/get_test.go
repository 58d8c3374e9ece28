package fetch

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestConditionalGet(t *testing.T) {
	const etag, modified = `W/"1"`, "Mon, 02 Jan 2006 15:04:05 GMT"
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=60")
		if r.Header.Get("If-None-Match") == etag && r.Header.Get("If-Modified-Since") == modified {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("ETag", etag)
		w.Header().Set("Last-Modified", modified)
		_, _ = io.WriteString(w, r.UserAgent()+" "+r.Header.Get("Accept")+" "+r.Header.Get("Cache-Control"))
	})
	c := loopbackClient(t, Config{UserAgent: "tester"})

	first := mustGet(t, c, Request{URL: s.URL, Accept: "text/plain", NoCache: true})
	if want := "tester text/plain no-cache"; string(first.Body) != want {
		t.Errorf("sent %q, want %q", first.Body, want)
	}
	got := mustGet(t, c, Request{URL: s.URL, ETag: first.ETag, LastModified: first.LastModified})
	if got.Status != http.StatusNotModified || got.Body != nil || got.ETag != etag || got.LastModified != modified || got.MaxAge != time.Minute {
		t.Errorf("second answer = %+v", got)
	}
}

func TestErrorStatusKeepsTheConnection(t *testing.T) {
	f := newFakeNet()
	f.route("127.0.0.1:80", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "60")
		http.Error(w, strings.Repeat("slow down ", 1000), http.StatusTooManyRequests)
	}))
	c := New(f.config(t, "loopback"))

	for range 3 {
		got := mustGet(t, c, Request{URL: "http://localhost", MaxBytes: 10})
		if got.Status != http.StatusTooManyRequests || got.Body != nil || got.RetryAfter != time.Minute {
			t.Errorf("answer = %+v", got)
		}
	}
	f.wantDials(t, "127.0.0.1:80")
}

func TestErrorStatusWithEndlessBody(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		stream(w, r)
	})
	start := time.Now()
	got := mustGet(t, loopbackClient(t, Config{}), Request{URL: s.URL})
	if took := time.Since(start); got.Status != http.StatusNotFound || took > patience {
		t.Errorf("status %d after %v", got.Status, took)
	}
}

func TestBodyAtTheLimit(t *testing.T) {
	if got := mustGet(t, loopbackClient(t, Config{}), Request{URL: serve(t, hello).URL, MaxBytes: 5}); string(got.Body) != "hello" {
		t.Errorf("body = %q", got.Body)
	}
}

func TestMisbehavingServers(t *testing.T) {
	const limit = 4096
	for _, tc := range []struct {
		name    string
		code    Code
		handler http.HandlerFunc
	}{
		{"announces too much", CodeTooLarge, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(limit+1))
			stream(w, r)
		}},
		{"sends too much", CodeTooLarge, func(w http.ResponseWriter, r *http.Request) {
			_, _ = w.Write(make([]byte, limit+1))
			stream(w, r)
		}},
		{"inflates", CodeTooLarge, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			_, _ = z.Write(make([]byte, 100*limit))
			_ = z.Close()
		}},
		{"long headers", CodeTooLarge, func(w http.ResponseWriter, _ *http.Request) {
			for i := range 70 {
				w.Header().Set("X-"+strconv.Itoa(i), strings.Repeat("a", 1024))
			}
		}},
		{"hangs", CodeTimeout, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"drips", CodeTimeout, func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = io.WriteString(w, " ")
				w.(http.Flusher).Flush()
				time.Sleep(10 * time.Millisecond)
			}
		}},
		{"stops short", CodeFetchFailed, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "100")
			hello(w, r)
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			f := newFakeNet()
			f.route("127.0.0.1:80", serve(t, tc.handler))
			f.route("127.0.0.1:443", serveTLS(t, tc.handler))
			cfg := f.config(t, "loopback")
			if tc.code == CodeTimeout {
				cfg.Timeout = 200 * time.Millisecond
			}
			c := New(cfg)
			for _, u := range []string{"http://127.0.0.1/?secret", "https://127.0.0.1/?secret"} {
				_, err := c.Get(t.Context(), Request{URL: u, MaxBytes: limit})
				wantFailure(t, err, tc.code, "127.0.0.1")
			}
		})
	}
}

func TestServersThatLeaveHTTP(t *testing.T) {
	for output, phrase := range map[string]string{
		"SSH-2.0-secret\r\n": "not valid HTTP",
		"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: other\r\n\r\n": "switched",
	} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			conn, _, err := http.NewResponseController(w).Hijack()
			if err != nil {
				return
			}
			defer conn.Close()
			_, _ = io.WriteString(conn, output)
			_, _ = io.Copy(io.Discard, conn)
		})
		_, err := loopbackClient(t, Config{}).Get(t.Context(), Request{URL: s.URL})
		wantFailure(t, err, CodeFetchFailed, phrase)
	}
}

func TestMalformedURL(t *testing.T) {
	_, err := New(newFakeNet().config(t, "public")).Get(t.Context(), Request{URL: "https://[?secret"})
	wantFailure(t, err, CodeBadURL, "malformed")
}

func TestCodeOfOtherErrors(t *testing.T) {
	for err, want := range map[error]Code{nil: "", context.DeadlineExceeded: CodeTimeout, io.ErrClosedPipe: CodeFetchFailed} {
		if got := codeOf(err); got != want {
			t.Errorf("codeOf(%v) = %q, want %q", err, got, want)
		}
	}
}

// BenchmarkConditionalGet shows what the guard adds to the commonest request, a
// 304 on a warm connection. Both figures include the server's work.
func BenchmarkConditionalGet(b *testing.B) {
	const etag = `"1"`
	s := serve(b, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", etag)
		w.WriteHeader(http.StatusNotModified)
	})
	b.Run("guarded", func(b *testing.B) {
		c := loopbackClient(b, Config{})
		b.ReportAllocs()
		for b.Loop() {
			if _, err := c.Get(b.Context(), Request{URL: s.URL, ETag: etag}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("bare", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			body, err := open(b.Context(), s.Client(), s.URL, http.Header{"Accept": {"application/json"}, "If-None-Match": {etag}})
			if err != nil {
				b.Fatal(err)
			}
			_ = body.Close()
		}
	})
}
