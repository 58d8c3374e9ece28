package host_test

import (
	"strings"
	"sync"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestATamperedCacheStartsNoMirror(t *testing.T) {
	t.Parallel()
	w, stranger := newWorld(t), newWorld(t)
	neighbour := *w
	neighbour.config.Token, neighbour.config.CacheDir = w.As(v1.Host, "globex").Token, t.TempDir()
	stranger.config.Token = w.config.Token
	stranger.config.Org = stranger.Org
	stranger.net.replay(listsOf(stranger.Client))
	w.config.Keys = []string{keysOf(w.Client).Keys[0].KeyID}
	lists := listsOf(w.Client)
	for _, each := range []*world{&neighbour, stranger, w} {
		each.open().Close()
	}
	genuine := readFile(t, w.cacheFile())
	if strings.Contains(genuine, w.config.Token) {
		t.Error("the cache holds the token")
	}

	for name, text := range map[string]string{
		"an edited allowlist":          strings.Replace(genuine, lists[allowlistPath], tampered(lists[allowlistPath]), 1),
		"no revocation list":           strings.Replace(genuine, lists[revocationsPath], "", 1),
		"a list of another kind":       strings.Replace(genuine, lists[revocationsPath], lists[allowlistPath], 1),
		"another organisation's lists": readFile(t, neighbour.cacheFile()),
		"other pins and their lists":   readFile(t, stranger.cacheFile()),
		"half a file":                  genuine[:len(genuine)/2],
	} {
		w.editCache(func(string) string { return text })
		w.net.leadTo("")
		w.wantNoStart("from a cache with " + name)
		w.net.leadTo(w.URL)
		w.open().Close()
		w.net.leadTo("")
		healed := w.open()
		w.want(healed, trust.ReasonApproved)
		healed.Close()
	}
}

func TestPins(t *testing.T) {
	t.Parallel()
	w, stranger := newWorld(t), registrytest.Start(t)
	w.open().Close()
	genuine, impostor := listsOf(w.Client), listsOf(stranger.Client)
	impostor["jwks.json"] = stranger.Text("/.well-known/jwks.json")

	w.editCache(func(text string) string { return strings.Replace(text, genuine[allowlistPath], "damaged", 1) })
	w.net.replay(impostor)
	w.wantNoStart("with other keys than it first saw")

	w.config.CacheDir, w.config.Keys = "", []string{keysOf(w.Client).Keys[0].KeyID}
	w.wantNoStart("with other keys than it was given")

	w.net.replay(nil)
	w.config.Keys = append(w.config.Keys, keysOf(stranger.Client).Keys[0].KeyID)
	m := w.open()
	w.want(m, trust.ReasonApproved)
	stranger.Replica() // which puts its sequences ahead
	impostor = listsOf(stranger.Client)
	impostor["jwks.json"] = stranger.Text("/.well-known/jwks.json")
	w.net.replay(impostor)
	w.refresh(m) // a spare pin outlasts the use of another
}

func TestARevocationIsKeptUntilItsLiftingIsRecorded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	unaware := w.open()
	revocation := w.revoke()
	m := w.open()
	// restart gives the registry the revocations that a restored backup would hold. Like
	// a restore, it runs without triggers.
	restart := func(sql string) {
		_, err := w.SQL().Exec(t.Context(), "SET session_replication_role = replica; "+sql)
		noError(t, err)
		w.Stop()
		w.Registry = w.Replica()
		w.net.leadTo(w.URL)
	}

	restart("CREATE TABLE lost AS TABLE revocations; DELETE FROM revocations")
	w.Expect(w.site.Endpoint, trust.Allow)
	w.refresh(m)
	w.want(m, trust.ReasonRevoked)
	w.Approve(w.server)
	w.refresh(unaware) // it never saw the revocation, and writes the cache last
	w.want(w.open(), trust.ReasonRevoked)

	restart("INSERT INTO revocations TABLE lost")
	w.Lift(revocation)
	w.refresh(m)
	w.want(m, trust.ReasonApproved)
	w.want(w.open(), trust.ReasonApproved)
}

func TestMirrorsShareACache(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	mirrors := []*host.Mirror{w.open(), w.open(), w.open()}
	behind := w.open()
	w.Approve(w.server)
	w.Revoke(trust.Target{Endpoint: "https://unrelated.example/mcp"})
	older := listsOf(w.Client)
	w.revoke()
	var all sync.WaitGroup
	for _, m := range mirrors {
		all.Go(func() {
			if err := m.Refresh(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	w.net.replay(older)
	w.refresh(behind)

	w.net.replay(nil)
	w.net.leadTo("")
	w.want(w.open(), trust.ReasonRevoked)
}
