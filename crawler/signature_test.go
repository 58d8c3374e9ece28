package crawler_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/test/testkit/site"
	"github.com/carded-mcp/carded/verify"
)

var (
	sigstore  = must(sigstoretest.New())
	publisher = sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1.0.0")
)

func sign(document []byte) []byte { return must(sigstore.Sign(document, publisher, epoch)) }

// countingVerifier is the real verifier, with a generation that a test can change.
type countingVerifier struct {
	*verify.Verifier
	calls, generation atomic.Int32
}

func newVerifier(tb testing.TB) *countingVerifier {
	root := filepath.Join(tb.TempDir(), "trusted_root.json")
	if err := os.WriteFile(root, sigstore.TrustedRoot(), 0o600); err != nil {
		tb.Fatal(err)
	}
	return &countingVerifier{Verifier: must(verify.New(verify.Config{RootFiles: []string{root}}))}
}

func (v *countingVerifier) Verify(ctx context.Context, document, bundle []byte) card.Signature {
	v.calls.Add(1)
	return v.Verifier.Verify(ctx, document, bundle)
}

func (v *countingVerifier) Generation(context.Context) string { return fmt.Sprint(v.generation.Load()) }

// attested returns a catalog's entry for a card, with a trust manifest.
func attested(url, bundle, digest string) string {
	return entry(url, fmt.Sprintf(`"trustManifest":{"identity":%q,"attestations":[{"type":"sigstore","uri":%q,"digest":%q}]}`, url, bundle, digest))
}

func TestWhereABundleIsFound(t *testing.T) {
	t.Parallel()
	document := localCard("acme", "read")
	bundle := sign(document)
	digest := fmt.Sprintf("sha256:%X", sha256.Sum256(bundle))
	catalog := func(entries ...string) func(*site.Site) {
		return func(s *site.Site) { s.Put(catalogPath, catalogOf(entries...)) }
	}
	for name, test := range map[string]struct {
		serve func(*site.Site)
		want  card.SignatureStatus
	}{
		"nowhere":         {func(*site.Site) {}, card.Unsigned},
		"beside the card": {func(s *site.Site) { s.Put(bundlePath, bundle) }, card.Valid},
		"a DSSE attestation": {func(s *site.Site) {
			s.Put(bundlePath, must(sigstore.Attest(document, publisher, epoch)))
		}, card.Valid},
		"beside the card's redirect": {func(s *site.Site) {
			s.Handle(cardPath, redirect("/moved.json"))
			s.Put("/moved.json", document)
			s.Put("/moved.json"+crawler.BundleSuffix, bundle)
		}, card.Valid},
		"by a pointer": {func(s *site.Site) {
			s.Put(pointerPath, fmt.Appendf(nil, `{"server_card":%q,"sigstore_bundle":"/bundle"}`, cardPath))
		}, card.Valid},
		"by a trust manifest":  {catalog(attested(cardPath, "/bundle", "")), card.Valid},
		"with its digest":      {catalog(attested(cardPath, "/bundle", digest)), card.Valid},
		"with another digest":  {catalog(attested(cardPath, "/bundle", "sha256:00")), card.Invalid},
		"in a data: URI":       {catalog(attested(cardPath, "data:application/json;base64,"+base64.StdEncoding.EncodeToString(bundle), digest)), card.Valid},
		"in a bad data: URI":   {catalog(attested(cardPath, "data:;base64,!", "")), card.Invalid},
		"promised and missing": {catalog(attested(cardPath, "/missing", "")), card.Unverifiable},
		"by a nested catalog": {func(s *site.Site) {
			catalog(entry("/more.json"))(s)
			s.Put("/more.json", catalogOf(attested(cardPath, "/bundle", "")))
		}, card.Valid},
		"by the second pointer to a card": {func(s *site.Site) {
			s.Remove(cardPath)
			s.Put("/card.json", document)
			s.Put(pointerPath, pointerTo("/card.json"))
			catalog(attested("/card.json", "/bundle", ""))(s)
		}, card.Valid},
		"for other bytes": {func(s *site.Site) { s.Put(bundlePath, sign([]byte("other"))) }, card.Invalid},
		"damaged, on a site with a page for every path": {func(s *site.Site) {
			s.Fallback(respond(http.StatusOK, "<html>"))
			s.Put(bundlePath, []byte("{"))
		}, card.Invalid},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.Put(cardPath, document)
			s.Put("/bundle", bundle)
			test.serve(s)
			w := newWatch(t, s.URL)
			w.crawl()
			got := w.crawl()
			before := got.only()
			check(t, "signature", status(before), test.want)
			check(t, "the tool is signed", before.Facts.Of(card.KindTool).Sources().Has(card.Signed), test.want == card.Valid)
			check(t, "invalid_signature", slices.Contains(got.codes(), crawler.ProblemInvalidSignature), test.want == card.Invalid)

			s.Close()
			after := w.crawl().only()
			checkKept(t, after, before)
			check(t, "signature during an outage", status(after), test.want)
		})
	}
}

func TestAStrangerCannotChooseACardsBundle(t *testing.T) {
	t.Parallel()
	home, stranger := newSite(t), newSite(t)
	document := localCard("acme", "read")
	home.Put(cardPath, document)
	home.Put(bundlePath, sign(document))
	home.Put(catalogPath, catalogOf(entry(stranger.URL+"/catalog.json")))
	stranger.Put("/catalog.json", catalogOf(attested(home.URL+cardPath, "data:,junk", "")))
	check(t, "signature", status(newWatch(t, home.URL).crawl().only()), card.Valid)
}

// cached serves an old body to every request that lets a cache answer.
func cached(old, current []byte) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cache-Control") == "no-cache" {
			_, _ = w.Write(current)
		} else {
			_, _ = w.Write(old)
		}
	})
}

func TestCardAndBundleAreFetchedAgainBeforeInvalid(t *testing.T) {
	t.Parallel()
	old, current := localCard("acme", "old"), localCard("acme", "new")
	for path, stale := range map[string]http.Handler{cardPath: cached(old, current), bundlePath: cached(sign(old), sign(current))} {
		s := newSite(t)
		s.Put(cardPath, current)
		s.Put(bundlePath, sign(current))
		s.Handle(path, stale)
		got := newWatch(t, s.URL).crawl()
		check(t, "signature", status(got.only()), card.Valid)
		checkList(t, "tools", keys(got.only(), card.KindTool), "new")
		check(t, "stored card", string(got.Documents[s.URL+cardPath].Body), string(current))
	}
}

func TestUnchangedBytesAreVerifiedOnce(t *testing.T) {
	t.Parallel()
	document := localCard("acme", "read")
	for want, bundle := range map[card.SignatureStatus][]byte{card.Valid: sign(document), card.Invalid: sign([]byte("other"))} {
		s := newSite(t)
		s.Put(cardPath, document)
		s.Put(bundlePath, bundle)
		w, verifier := newWatch(t, s.URL), newVerifier(t)
		w.Verifier = verifier
		first := w.crawl().only()
		verifier.calls.Store(0)
		asked(s)

		again := w.crawl().only()
		check(t, "signature", status(again), want)
		check(t, "same signatures", again.Signatures.Equal(first.Signatures), true)
		check(t, "verifications", verifier.calls.Load(), 0)
		checkList(t, "requests", asked(s), "304 "+cardPath, "304 "+bundlePath)

		verifier.generation.Add(1)
		w.crawl()
		check(t, "verified under a new root", verifier.calls.Load() > 0, true)
	}
}

func TestAChangedCardWithAFailingBundleIsUnverifiable(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Put(cardPath, localCard("acme", "old"))
	s.Put(bundlePath, sign(localCard("acme", "old")))
	w := newWatch(t, s.URL)
	w.crawl()
	s.Put(cardPath, localCard("acme", "new"))
	s.Handle(bundlePath, broken)
	for range 2 {
		got := w.crawl().only()
		check(t, "signature", status(got), card.Unverifiable)
		check(t, "sources", got.Facts.Sources(), card.Declared)
	}
	s.Put(bundlePath, sign(localCard("acme", "new")))
	check(t, "signature", status(w.crawl().only()), card.Valid)
}

func TestAChangedCardIsAskedForItsBundleAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Put(cardPath, localCard("acme", "old"))
	w := newWatch(t, s.URL)
	w.crawl()
	s.Put(cardPath, localCard("acme", "new"))
	s.Put(bundlePath, sign(localCard("acme", "new")))
	check(t, "signature", status(w.crawl().only()), card.Valid)
}

func TestASignatureCoversOnlyAbsoluteEndpoints(t *testing.T) {
	t.Parallel()
	home, copycat := newSite(t), newSite(t)
	for endpoint, signed := range map[string][]string{home.URL + "/mcp": {home.URL + "/mcp"}, "/mcp": nil} {
		document := cardOf("acme", endpoint)
		copycat.Put(cardPath, document)
		copycat.Put(bundlePath, sign(document))
		got := newWatch(t, copycat.URL).crawl().only()
		check(t, "signature", status(got), card.Valid)
		checkList(t, "signed endpoints", got.Signatures[0].Endpoints, signed...)
		for _, confirmed := range got.Confirmed {
			check(t, "confirmed", confirmed, copycat.URL+"/mcp")
			check(t, "its sources", got.Facts.About(card.KindEndpoint, confirmed).Sources(), card.Declared)
		}
	}
}
