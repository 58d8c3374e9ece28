//go:build linux || darwin

package faults

import (
	"bytes"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

// stream answers with a document that never ends, so many bytes at a time.
func stream(size int, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, err := w.Write([]byte(`{"name":"`))
		for chunk := bytes.Repeat([]byte("a"), size); err == nil && http.NewResponseController(w).Flush() == nil; time.Sleep(pause) {
			_, err = w.Write(chunk)
		}
	}
}

func TestOriginsThatNeverFinishHoldUpNoOther(t *testing.T) {
	t.Parallel()
	r := newFleet(t, pgtest.URL(t)).start("--crawl-workers", "2", "--crawl-interval", "1s")
	healthy := newPublisher(t)
	r.awaitCrawl(r.add(healthy))

	// The last two take every worker that new origins have.
	origins := []struct {
		name   string
		answer http.HandlerFunc
		want   fetch.Code
		id     string
	}{
		{name: "floods", answer: stream(64<<10, 0), want: fetch.CodeTooLarge},
		{name: "hangs", answer: hang, want: fetch.CodeTimeout},
		{name: "drips", answer: stream(1, 100*time.Millisecond), want: fetch.CodeTimeout},
	}
	for i, origin := range origins {
		p := newPublisher(t)
		p.answer(origin.answer)
		origins[i].id = r.add(p)
		eventually(t, "the origin that "+origin.name+" is asked", func() bool { return p.visits() > 0 })
	}
	visits := healthy.visits()
	eventually(t, "the healthy origin is crawled again", func() bool { return healthy.visits() > visits })
	if len(r.crawls(origins[1].id))+len(r.crawls(origins[2].id)) > 0 {
		t.Error("the healthy origin waited for one that hangs")
	}

	for _, origin := range origins {
		r.awaitCrawl(origin.id)
		crawl := r.crawls(origin.id)[0]
		if !slices.ContainsFunc(crawl.Problems, func(p card.Problem) bool { return p.Code == string(origin.want) }) {
			t.Errorf("the origin that %s: got %v, want %s", origin.name, crawl.Problems, origin.want)
		}
	}
}
