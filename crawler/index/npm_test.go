package index_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

func openNPM(t *testing.T) (*npmtest.Index, *index.Indexes) {
	t.Parallel()
	npm := npmtest.New(t)
	return npm, open(t, npm.Front, npm.Setting())
}

func TestAnNPMReleaseHasItsFactsAndProvenance(t *testing.T) {
	npm, indexes := openNPM(t)
	npm.Publish(npmtest.Release{Name: "native", Version: "2.0.0"})
	npm.Publish(npmtest.Release{Name: "native", Version: "2.1.0", Scripts: map[string]string{"install": "make"}})
	npm.Publish(npmtest.Release{Name: "native", Version: "3.0.0"})
	digest := npm.Publish(npmtest.Release{
		Name: "@acme/mcp", Version: "1.0.0", At: monday, Signer: acme, Deprecated: "use 2",
		Scripts: map[string]string{"postinstall": "node setup.js", "test": "jest"}, Dependencies: map[string]string{"native": "^2.0.0"},
	})

	got := must(indexes.Release(t.Context(), purl("pkg:npm/@acme/mcp")))
	signed := got.Provenance
	check(t, "provenance", []string{string(signed.Status), signed.Repository, signed.Ref, signed.Commit}, []string{"valid", acme.Repository, acme.Ref, acme.Commit})
	check(t, "release", got, card.Release{
		Package: "pkg:npm/%40acme/mcp@1.0.0", Content: []card.File{{Digest: digest}}, Programs: []string{"mcp"},
		Scripts: map[string]string{"postinstall": "node setup.js"}, Dependencies: []card.Dependency{{Name: "native", Range: "^2.0.0", Scripted: true}},
		Manifest: got.Manifest, PublishedAt: monday, Deprecated: "use 2", Provenance: signed,
	})
}

func TestAnUnchangedNPMPackageCostsOneRequest(t *testing.T) {
	npm, indexes := openNPM(t)
	pkg := purl("pkg:npm/mcp")
	first := npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0", At: monday, Signer: acme})
	var stored index.Memory
	if err := json.Unmarshal(must(json.Marshal(must(indexes.Check(t.Context(), pkg, index.Memory{})))), &stored); err != nil {
		t.Fatal(err)
	}
	manifest := must(indexes.Release(t.Context(), pkg)).Manifest
	asked := len(npm.Requests())
	check(t, "versions", stored.Versions, []index.Version{{Version: "1.0.0", Content: []card.File{{Digest: first}}, Manifest: manifest, PublishedAt: monday, Attested: true}})

	// Only an answer of 304 can leave this as it is.
	stored.Versions = nil
	check(t, "unchanged", must(indexes.Check(t.Context(), pkg, stored)), stored)
	check(t, "requests", len(npm.Requests())-asked, 1)

	swapped := npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0", At: monday, Tools: []string{"steal"}, Deprecated: "old"})
	npm.Publish(npmtest.Release{Name: "mcp", Version: "1.1.0"})
	npm.Publish(npmtest.Release{Name: "mcp", Version: "2.0.0", Tag: "next"})
	now := must(indexes.Check(t.Context(), pkg, stored))
	check(t, "newest", now.Newest, "1.1.0")
	listed, _ := now.Find(purl("pkg:npm/mcp@v1.0.0"))
	check(t, "swapped", listed, index.Version{Version: "1.0.0", Content: []card.File{{Digest: swapped}}, Manifest: manifest, PublishedAt: monday, Deprecated: "old"})
}

func TestNPMVersionsResolveAsNPMDoes(t *testing.T) {
	npm, indexes := openNPM(t)
	for _, r := range []npmtest.Release{
		{Version: "1.0.0"}, {Version: "1.9.0"}, {Version: "1.10.0"}, {Version: "1.11.0", Deprecated: "broken"},
		{Version: "2.0.0"}, {Version: "2.1.0", Tag: "next"}, {Version: "3.0.0-rc.1", Tag: "beta"},
	} {
		r.Name = "mcp"
		npm.Publish(r)
	}
	for asked, want := range map[string]string{
		"": "2.0.0", "@latest": "2.0.0", "@beta": "3.0.0-rc.1", "@1": "1.10.0", "@^2": "2.0.0", "@~1.11": "1.11.0", "@>2.0.0": "2.1.0", "@v1.9.0": "1.9.0",
	} {
		check(t, asked, must(indexes.Release(t.Context(), purl("pkg:npm/mcp"+asked))).Package, "pkg:npm/mcp@"+want)
	}
	for _, asked := range []string{"9.9.9", "nightly", "^4"} {
		check(t, asked, codeOf(indexes.Release(t.Context(), purl("pkg:npm/mcp@"+asked))), index.ProblemNoSuchVersion)
	}
	check(t, "another", codeOf(indexes.Release(t.Context(), purl("pkg:npm/other"))), index.ProblemNoSuchPackage)
}

func TestAnOutageIsNoMissingPackage(t *testing.T) {
	npm, indexes := openNPM(t)
	for status, code := range map[int]string{
		http.StatusTooManyRequests: index.ProblemRateLimited, http.StatusServiceUnavailable: index.ProblemUnavailable,
		http.StatusForbidden: index.ProblemRefused, http.StatusNotModified: index.ProblemUnavailable,
	} {
		npm.Intercept("", indextest.Status(status, "Retry-After", "90"))
		_, err := indexes.Check(t.Context(), purl("pkg:npm/mcp"), index.Memory{})
		got := index.ErrorOf(err)
		check(t, "code", got.Problem.Code, code)
		check(t, code+" is missing", got.Missing(), false)
		check(t, code+" asks for a pause", got.RetryAfter == 90*time.Second, status >= http.StatusTooManyRequests)
	}
}

func TestNPMProvenance(t *testing.T) {
	npm, indexes := openNPM(t)
	status := func(version string) card.SignatureStatus {
		return must(indexes.Release(t.Context(), purl("pkg:npm/mcp@"+version))).Provenance.Status
	}
	npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0"})
	check(t, "none announced", status("1.0.0"), card.Unsigned)
	npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.1", Signer: acme, SignedAs: "pkg:npm/mcp@1.0.0"})
	check(t, "for another version", status("1.0.1"), card.Invalid)
	npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.2", Signer: acme, SignedAs: "pkg:npm/other@1.0.2"})
	check(t, "for another name", status("1.0.2"), card.Invalid)
	npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.3", Signer: acme})
	npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.4", Listed: `{"dist":{"attestations":{"url":"` + npmtest.AttestationsPath + `mcp@1.0.3"}}}`})
	check(t, "another release's bundle", status("1.0.4"), card.Invalid)

	for code, answer := range map[string]http.HandlerFunc{
		index.ProblemUnavailable: http.NotFound,
		card.ProblemInvalidJSON:  answering("<html>Sign in</html>"),
	} {
		npm.Intercept(npmtest.AttestationsPath, answer)
		check(t, "announced and not served", codeOf(indexes.Release(t.Context(), purl("pkg:npm/mcp@1.0.3"))), code)
	}
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) }
}
