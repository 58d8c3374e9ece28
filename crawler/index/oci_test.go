package index_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

const repository = "acme/mcp"

func image(images *indextest.Images, version string) launch.Package {
	return launch.Package{ID: purl("pkg:docker/" + images.Host + "/" + repository).ID, Version: version}
}

func TestAnImageAndItsProvenance(t *testing.T) {
	t.Parallel()
	for _, referrersAPI := range []bool{true, false} {
		images := indextest.NewImages(t, referrersAPI)
		indexes := open(t, images.Front, images.Setting())
		old, signed := images.Push(repository, "old", "1.9.0"), images.Push(repository, "new", "1.10.0", "latest")
		images.Push(repository, "next", "2.0.0-rc.1", "nightly")
		images.Attest(repository, signed, acme, monday)
		for asked, want := range map[string]string{"": "1.10.0", "1.10.0": "1.10.0", "latest": signed, signed: signed} {
			got := must(indexes.Release(t.Context(), image(images, asked)))
			check(t, "signer", []string{string(got.Provenance.Status), got.Provenance.Commit}, []string{"valid", acme.Commit})
			check(t, asked, got, card.Release{Package: image(images, want).String(), Content: []card.File{{Digest: signed}}, PublishedAt: monday, Provenance: got.Provenance})
		}

		status := func() card.SignatureStatus {
			return must(indexes.Release(t.Context(), image(images, "1.9.0"))).Provenance.Status
		}
		check(t, "with no bundle", status(), card.Unsigned)
		parts := sigstoretest.Statement{PredicateType: "https://spdx.dev/Document", Digest: old}
		images.Attach(repository, old, must(images.Sigstore.State(parts, acme, monday)))
		check(t, "with a list of parts", status(), card.Unsigned)
		images.Attach(repository, old, must(images.Sigstore.State(sigstoretest.Statement{PredicateType: sigstoretest.SLSAProvenance, Digest: signed}, acme, monday)))
		check(t, "with another image's bundle", status(), card.Invalid)

		check(t, "no such tag", codeOf(indexes.Release(t.Context(), image(images, "3.0.0"))), index.ProblemNoSuchVersion)
		check(t, "no such image", codeOf(indexes.Release(t.Context(), purl("pkg:docker/"+images.Host+"/other"))), index.ProblemNoSuchPackage)
		images.Intercept("/blobs/", http.NotFound)
		check(t, "a bundle that is not served", codeOf(indexes.Release(t.Context(), image(images, "latest"))), index.ProblemUnavailable)
	}
}

func TestCheckingAnImage(t *testing.T) {
	t.Parallel()
	images := indextest.NewImages(t, true)
	indexes := open(t, images.Front, images.Setting())

	restore := images.Intercept("", indextest.Status(http.StatusTooManyRequests, "Retry-After", "90"))
	_, err := indexes.Check(t.Context(), image(images, "latest"), index.Memory{})
	check(t, "pause", index.ErrorOf(err).RetryAfter, 90*time.Second)
	restore()

	first := images.Push(repository, "first", "latest")
	check(t, "with no version tag", must(indexes.Check(t.Context(), image(images, ""), index.Memory{})).Newest, first)
	before := len(images.Requests())
	check(t, "followed", must(indexes.Check(t.Context(), image(images, "latest"), index.Memory{})).Newest, first)
	check(t, "requests", len(images.Requests())-before, 1)

	images.Push(repository, "first", "1.0.0")
	last := must(indexes.Check(t.Context(), image(images, ""), index.Memory{}))
	swapped, second := images.Push(repository, "swapped", "1.0.0"), images.Push(repository, "second", "1.1.0", "1")
	check(t, "version tags", must(indexes.Check(t.Context(), image(images, ""), last)), index.Memory{Newest: "1.1.0", Versions: []index.Version{
		{Version: "1.0.0", Content: []card.File{{Digest: swapped}}}, {Version: "1.1.0", Content: []card.File{{Digest: second}}},
	}})
}

func TestAnImageRegistryWithTokensAndPages(t *testing.T) {
	t.Parallel()
	images := indextest.NewImages(t, true)
	digest := "sha256:" + strings.Repeat("a", 64)
	images.Intercept("", func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && user+":"+password == "me:secret":
			answering(`{"token":"granted"}`)(w, r)
		case r.Header.Get("Authorization") != "Bearer granted":
			indextest.Status(http.StatusUnauthorized, "WWW-Authenticate", `Bearer realm="`+images.URL+`/token"`)(w, r)
		case r.Method == http.MethodHead:
			w.Header().Set("Docker-Content-Digest", digest)
		case r.URL.Query().Has("last"):
			answering(`{"tags":["2.0.0"]}`)(w, r)
		default:
			w.Header().Set("Link", `<https://upstream.invalid/v2/acme/mcp/tags/list?last=1.0.0>; rel="next"`)
			answering(`{"tags":["1.0.0"]}`)(w, r)
		}
	})
	listed := must(open(t, images.Front, "oci=me:secret@"+images.Host).Check(t.Context(), image(images, ""), index.Memory{}))
	check(t, "newest", must(listed.Resolve(image(images, ""))), index.Version{Version: "2.0.0", Content: []card.File{{Digest: digest}}})
	check(t, "another password", codeOf(open(t, images.Front, "oci=me:wrong@"+images.Host).Check(t.Context(), image(images, ""), index.Memory{})), index.ProblemRefused)
}
