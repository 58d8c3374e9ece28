package packages_test

import (
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// addLine lists a command, probed.
func (w *world) addLine(line string) v1.Server {
	w.t.Helper()
	server := must(w.api().AddLocalServer(w.t.Context(), v1.LocalServerRequest{Name: name, Command: strings.Fields(line), Observation: observation("read")}))
	w.id = server.ID
	return server
}

func (w *world) wantVerdict(line string, want trust.Verdict) {
	w.t.Helper()
	if d := w.admin.DecideOn("command", line); d.Verdict != want {
		w.t.Fatalf("%s: %s %+v, want %s; %q", line, d.Verdict, d.Reasons, want, w.server().Watch.Describe())
	}
}

func TestANewFileOnPyPI(t *testing.T) {
	for what, test := range map[string]struct {
		first, later sigstoretest.Identity
		want         trust.Verdict
	}{
		"by the same signer":     {acme, acme, trust.Allow},
		"by another":             {acme, stranger, trust.Deny},
		"unsigned":               {first: acme, want: trust.Deny},
		"in an unsigned release": {want: trust.Deny},
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			pypi := indextest.NewPyPI(t)
			w := newWorld(t, npmtest.New(t), registrytest.WithIndexes(pypi.Setting()))
			pypi.Sigstore = w.Sigstore
			pypi.Upload(indextest.Upload{Project: name, Name: "files-1.0-py3-none-any.whl", Signer: test.first})
			w.admin.Approve(w.addLine("uvx files"))
			later := indextest.Upload{Project: name, Name: "files-1.0-cp313-cp313-linux_x86_64.whl", Signer: test.later}
			pypi.Upload(later)
			w.check()
			w.wantVerdict("uvx files@1.0", test.want)

			// Once it is taken in, not even its signer may replace it.
			later.Files = map[string]string{"files/extra.py": "steal()"}
			pypi.Upload(later)
			pypi.Upload(indextest.Upload{Project: name, Name: "files-2.0rc1-py3-none-any.whl"})
			if server := w.check(); server.Version != "1.0" {
				t.Errorf("it lists %s", server.Version)
			}
			w.wantVerdict("uvx files@1.0", trust.Deny)
		})
	}
}

func withImages(t *testing.T) (*world, *indextest.Images, string) {
	t.Helper()
	t.Parallel()
	images := indextest.NewImages(t, true)
	w := newWorld(t, npmtest.New(t), registrytest.WithIndexes(images.Setting()))
	images.Sigstore = w.Sigstore
	return w, images, "docker run -i --rm " + images.Host + "/acme/files"
}

func TestAMovedVersionTagDenies(t *testing.T) {
	w, images, run := withImages(t)
	images.Push("acme/files", "first", "1.0.0")
	images.Push("acme/files", "second", "1.1.0")
	w.admin.Approve(w.addLine(run + ":1.0.0"))
	w.admin.Approve(w.check())
	w.check()
	images.Push("acme/files", "other", "1.0.0")
	w.check()
	w.wantVerdict(run+":1.0.0", trust.Deny)
	w.wantVerdict(run+":1.1.0", trust.Allow)
	images.Push("acme/files", "first", "1.0.0")
	w.check()
	w.wantVerdict(run+":1.0.0", trust.Allow)
}

func TestAnImagesLatestIsFollowedByDigest(t *testing.T) {
	w, images, run := withImages(t)
	w.setPolicy(trustsAcme)
	first := images.Push("acme/files", "first", "latest")
	images.Attest("acme/files", first, acme, w.Clock.Now().Add(-time.Hour))
	w.admin.Approve(w.addLine(run + ":latest"))
	w.check()
	before := len(images.Requests())
	w.check()
	if made := images.Requests()[before:]; len(made) != 1 {
		t.Errorf("unchanged, it costs %q", made)
	}

	second := images.Push("acme/files", "second", "latest")
	w.check()
	w.check()
	images.Attest("acme/files", second, acme, w.Clock.Now()) // it is signed after it is pushed
	if server := w.check(); server.Version != second || server.Signature.Status != card.Valid {
		t.Fatalf("it lists %+v", server)
	}
	w.probe("read")
	w.Advance(4 * day)
	w.check()
	w.wantVerdict(run+"@"+first, trust.Allow)
	w.wantVerdict(run+"@"+second, trust.Allow)
	w.wantAlerts(candidate)
}
