package verify_test

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/verify"
)

const day = 24 * time.Hour

// newInstance returns a fresh trust root and a bundle that is valid under it.
func newInstance() (trustedRoot, bundle []byte) {
	in := must(sigstoretest.New())
	return in.TrustedRoot(), must(in.Sign(document, release, signedAt))
}

func wantRequests(t *testing.T, m *mirror, want int) {
	t.Helper()
	if got := m.newRequests(); got != want {
		t.Fatalf("the mirror got %d requests, want %d", got, want)
	}
}

func TestPublicRootIsFetchedOnceWhenNeeded(t *testing.T) {
	root, bundle := newInstance()
	m := newMirror(root)
	cfg := m.serve(t)
	v := must(verify.New(cfg))
	wantRejected(t, v.Verify(t.Context(), document, []byte("{}")), card.Invalid, "")
	wantRequests(t, m, 0)

	var wg sync.WaitGroup
	results := make([]card.Signature, 8)
	for i := range results {
		wg.Go(func() { results[i] = v.Verify(t.Context(), document, bundle) })
	}
	wg.Wait()
	for _, got := range results {
		wantValid(t, got)
	}
	wantRequests(t, m, 5) // the next root, timestamp, snapshot, targets and the target

	m.advance(day - time.Minute)
	if must(verify.New(cfg)).Generation(t.Context()) != v.Generation(t.Context()) {
		t.Error("a restart changed the generation")
	}
	wantRequests(t, m, 0)
}

func TestRootFilesReplacePublicRoot(t *testing.T) {
	root, bundle := newInstance()
	private, _ := newInstance()
	m := newMirror(root)
	cfg := m.serve(t)
	cfg.RootFiles = []string{tempFile(t, private)}
	wantRejected(t, must(verify.New(cfg)).Verify(t.Context(), document, bundle), card.Invalid, "")
	wantRequests(t, m, 0)
}

func TestPublicRootRotates(t *testing.T) {
	oldRoot, oldBundle := newInstance()
	newRoot, newBundle := newInstance()
	m := newMirror(oldRoot)
	v := must(verify.New(m.serve(t)))
	before := v.Generation(t.Context())

	m.advance(day)
	if v.Generation(t.Context()) != before {
		t.Error("fetching the same root changed the generation")
	}
	m.rotateKey()
	m.publish(newRoot)
	wantValid(t, v.Verify(t.Context(), document, oldBundle))

	m.advance(day)
	if v.Generation(t.Context()) == before {
		t.Error("a new root left the generation as it was")
	}
	wantValid(t, v.Verify(t.Context(), document, newBundle))
	wantRejected(t, v.Verify(t.Context(), document, oldBundle), card.Invalid, "")
}

func TestLastGoodRootOutlastsBadMirror(t *testing.T) {
	oldRoot, oldBundle := newInstance()
	root, bundle := newInstance()
	// Each fault gets a function that takes the mirror back to before a rotation.
	for name, fault := range map[string]func(m *mirror, rewind func()){
		"outage":           func(m *mirror, _ func()) { m.goDown() },
		"unusable root":    func(m *mirror, _ func()) { m.publish([]byte("{}")) },
		"unsigned root":    func(m *mirror, _ func()) { m.swapTargets(oldRoot) },
		"rollback":         func(_ *mirror, rewind func()) { rewind() },
		"retired key used": func(m *mirror, rewind func()) { rewind(); m.publish(oldRoot) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(oldRoot)
			rewind := m.snapshot()
			m.rotateKey()
			m.publish(root)
			cfg := m.serve(t)
			running := must(verify.New(cfg))
			generation := running.Generation(t.Context())

			fault(m, rewind)
			m.advance(30 * day)
			for _, v := range []*verify.Verifier{running, must(verify.New(cfg))} {
				m.newRequests()
				wantValid(t, v.Verify(t.Context(), document, bundle))
				wantRejected(t, v.Verify(t.Context(), document, oldBundle), card.Invalid, "")
				if m.newRequests() == 0 || v.Generation(t.Context()) != generation {
					t.Error("want a failed refresh that leaves the generation as it was")
				}
			}
		})
	}
}

func TestFailedFetchesBackOff(t *testing.T) {
	root, bundle := newInstance()
	m := newMirror(root)
	m.goDown()
	v := must(verify.New(m.serve(t)))
	rootless := v.Generation(t.Context())
	wantRequests(t, m, 1)

	for _, seconds := range []int{30, 60, 120, 240, 480, 960, 1800, 1800} {
		m.advance(time.Duration(seconds-1) * time.Second)
		wantRejected(t, v.Verify(t.Context(), document, bundle), card.Unverifiable, "could not be fetched")
		wantRequests(t, m, 0)
		m.advance(time.Second)
		wantRejected(t, v.Verify(t.Context(), document, bundle), card.Unverifiable, "could not be fetched")
		wantRequests(t, m, 1)
	}

	m.comeBack()
	m.advance(30 * time.Minute)
	wantValid(t, v.Verify(t.Context(), document, bundle))
	if v.Generation(t.Context()) == rootless {
		t.Error("the root's arrival left the generation as it was")
	}
}

// silence is a transport that never answers.
type silence struct{}

func (silence) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestSilentMirror(t *testing.T) {
	root, bundle := newInstance()
	cached := newMirror(root).serve(t)
	wantValid(t, must(verify.New(cached)).Verify(t.Context(), document, bundle))
	cached.HTTPClient = &http.Client{Transport: silence{}}
	cached.Now = func() time.Time { return time.Date(2099, time.January, 1, 0, 0, 0, 0, time.UTC) }
	uncached := cached
	uncached.CacheDir = ""

	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		wantElapsed := func(want time.Duration) {
			t.Helper()
			if got := time.Since(start); got != want {
				t.Errorf("returned after %v, want %v", got, want)
			}
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()

		v := must(verify.New(uncached))
		wantRejected(t, v.Verify(impatient, document, bundle), card.Unverifiable, "")
		wantElapsed(time.Second)
		wantRejected(t, v.Verify(t.Context(), document, bundle), card.Unverifiable, "")
		wantElapsed(20 * time.Second)

		// With a root in hand, only the caller that starts the refresh waits.
		v = must(verify.New(cached))
		var wg sync.WaitGroup
		wg.Go(func() { v.Generation(t.Context()) })
		synctest.Wait()
		wantValid(t, v.Verify(t.Context(), document, bundle))
		wantElapsed(20 * time.Second)
		wg.Wait()
	})
}

func TestOffline(t *testing.T) {
	root, bundle := newInstance()
	m := newMirror(root)
	online := m.serve(t)
	offline := online
	offline.Offline = true
	wantRejected(t, must(verify.New(offline)).Verify(t.Context(), document, bundle), card.Unverifiable, "not cached")
	wantRequests(t, m, 0)

	wantValid(t, must(verify.New(online)).Verify(t.Context(), document, bundle))
	m.newRequests()
	m.advance(30 * day)
	wantValid(t, must(verify.New(offline)).Verify(t.Context(), document, bundle))
	wantRequests(t, m, 0)
}

func TestCacheBelongsToOneAnchor(t *testing.T) {
	root, bundle := newInstance()
	cfg := newMirror(root).serve(t)
	wantValid(t, must(verify.New(cfg)).Verify(t.Context(), document, bundle))
	for _, anchor := range [][]byte{newMirror(root).anchor, nil} { // nil is Sigstore's
		cfg.TUFRoot = anchor
		wantRejected(t, must(verify.New(cfg)).Verify(t.Context(), document, bundle), card.Unverifiable, "")
	}
}

func TestBrokenCacheIsNoObstacle(t *testing.T) {
	root, bundle := newInstance()
	cfg := newMirror(root).serve(t)
	wantValid(t, must(verify.New(cfg)).Verify(t.Context(), document, bundle))
	err := filepath.WalkDir(cfg.CacheDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return os.Truncate(path, 10)
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, dir := range map[string]string{"torn files": cfg.CacheDir, "not a directory": tempFile(t, nil), "none": ""} {
		t.Run(name, func(t *testing.T) {
			cfg.CacheDir = dir
			wantValid(t, must(verify.New(cfg)).Verify(t.Context(), document, bundle))
		})
	}
}
