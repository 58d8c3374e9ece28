package registry_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/verify"
)

// acmeEndpoint is never dialled or looked up: the tests' crawler reaches only loopback.
const acmeEndpoint = "https://mcp.acme.example/mcp"

var acmeRelease = sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1.0.0")

type signedCard struct{ card, bundle []byte }

func (s signedCard) publish(r *registrytest.Registry, site *registrytest.Site) v1.Server {
	site.Put(registrytest.CardPath, s.card)
	site.Put(registrytest.BundlePath, s.bundle)
	return r.CrawlOne(site.URL)
}

func requireSigner(t *testing.T, r *registrytest.Registry, signer string) {
	t.Helper()
	wantStatus(t, "set the policy", r.Status(http.MethodPut, r.OrgPath("/policy"), []byte("require: {signers: [{"+signer+"}]}")), http.StatusOK)
}

func acmeSigner(issuer string) string {
	return fmt.Sprintf(`issuer: %q, repository: "https://github.com/acme/*"`, issuer)
}

func verifying(t *testing.T, config verify.Config) registrytest.Option {
	t.Helper()
	verifier, err := verify.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return func(c *registrytest.Config) { c.Registry.Crawler.Verifier = verifier }
}

func saved(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// checkSuccessors approves the first card, and serves each of the others in its place.
func checkSuccessors(t *testing.T, r *registrytest.Registry, issuer string, cards map[string]signedCard) {
	t.Helper()
	cards["swapped-bundle"] = signedCard{cards["3-grown"].card, cards["1-first"].bundle}
	site := r.Site()
	requireSigner(t, r, acmeSigner(issuer))
	first := cards["1-first"].publish(r, site)
	r.Expect(acmeEndpoint, trust.Deny, trust.ReasonUnknown)
	r.Approve(first)

	for _, tt := range []struct {
		next    string
		verdict trust.Verdict
		// reason is empty where there is more than one right one.
		reason string
	}{
		{"2-patch", trust.Allow, trust.ReasonApproved},
		{"in-toto", trust.Allow, trust.ReasonApproved},
		{"3-grown", trust.Review, trust.ReasonExpanded},
		{"recreated-repository", trust.Review, trust.ReasonExpanded},
		{"other-signer", trust.Deny, trust.ReasonSignerRequired},
		{"lookalike-owner", trust.Deny, trust.ReasonSignerRequired},
		{"relative-endpoint", trust.Deny, ""},
		{"swapped-bundle", trust.Deny, trust.ReasonInvalidSignature},
	} {
		cards["1-first"].publish(r, site)
		r.Expect(acmeEndpoint, trust.Allow)
		server := cards[tt.next].publish(r, site)
		for _, endpoint := range server.Endpoints {
			if d := r.Decide(endpoint.URL); d.Verdict != tt.verdict || tt.reason != "" && !d.Has(tt.reason) {
				t.Errorf("%s at %s: got %s %v, want %s for %s", tt.next, endpoint.URL, d.Verdict, d.Reasons, tt.verdict, tt.reason)
			}
		}
		if d := r.Decide(acmeEndpoint); d.Verdict != tt.verdict {
			t.Errorf("%s: got %s %v, want %s", tt.next, d.Verdict, d.Reasons, tt.verdict)
		}
	}

	// Not even an approval makes a relative endpoint a signed one.
	r.Approve(cards["relative-endpoint"].publish(r, site))
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonSignerRequired)
}

func TestCardsSignedByCosign(t *testing.T) {
	t.Parallel()
	dir := need.TestData(t, "signed-cards")
	paths, _ := filepath.Glob(filepath.Join(dir, "*", "mcp.json"))
	cards := map[string]signedCard{}
	for _, path := range paths {
		document, err := os.ReadFile(path)
		bundle, bundleErr := os.ReadFile(path + ".sigstore.json")
		if err != nil || bundleErr != nil {
			t.Fatal(err, bundleErr)
		}
		cards[filepath.Base(filepath.Dir(path))] = signedCard{document, bundle}
	}
	r := registrytest.Start(t, verifying(t, verify.Config{RootFiles: []string{filepath.Join(dir, "trusted_root.json")}}))
	checkSuccessors(t, r, "http://127.0.0.1:5556/oidc", cards)
}

func TestCardsSignedByTheTestKit(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	at := time.Now().Add(-time.Hour)
	sign := func(format func([]byte, sigstoretest.Identity, time.Time) ([]byte, error), c registrytest.Card, id sigstoretest.Identity) signedCard {
		at = at.Add(time.Minute)
		bundle, err := format(c.JSON(), id, at)
		if err != nil {
			t.Fatal(err)
		}
		return signedCard{c.JSON(), bundle}
	}
	first := registrytest.Card{Name: "example.acme/issues", Version: "1.0.0", Endpoints: []string{acmeEndpoint}, Scopes: []string{"read"}, Tools: []string{"search"}}
	patch, wider, relative := first, first, first
	patch.Version, relative.Endpoints = "1.0.1", []string{"/mcp"}
	wider.Scopes, wider.Tools = []string{"read", "write"}, []string{"search", "delete"}
	next := sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1.0.1")
	recreated := next
	recreated.RepositoryID, recreated.OwnerID = "1", "2"

	checkSuccessors(t, r, sigstoretest.GitHubIssuer, map[string]signedCard{
		"1-first":              sign(r.Sigstore.Sign, first, acmeRelease),
		"2-patch":              sign(r.Sigstore.Sign, patch, next),
		"in-toto":              sign(r.Sigstore.Attest, patch, next),
		"3-grown":              sign(r.Sigstore.Sign, wider, next),
		"recreated-repository": sign(r.Sigstore.Sign, patch, recreated),
		"other-signer":         sign(r.Sigstore.Sign, patch, sigstoretest.GitHubWorkflow("mallory/issues", next.Ref)),
		"lookalike-owner":      sign(r.Sigstore.Sign, patch, sigstoretest.GitHubWorkflow("acme-corp/issues", next.Ref)),
		"relative-endpoint":    sign(r.Sigstore.Sign, relative, next),
	})
}

// laterRoot is a real verifier that a test can replace while the registry runs.
type laterRoot struct {
	atomic.Pointer[verify.Verifier]
}

func (l *laterRoot) use(t *testing.T, config verify.Config) {
	t.Helper()
	verifier, err := verify.New(config)
	if err != nil {
		t.Fatal(err)
	}
	l.Store(verifier)
}

func (l *laterRoot) Generation(ctx context.Context) string { return l.Load().Generation(ctx) }

func (l *laterRoot) Verify(ctx context.Context, document, bundle []byte) card.Signature {
	return l.Load().Verify(ctx, document, bundle)
}

func wantVerifications(t *testing.T, r *registrytest.Registry, status card.SignatureStatus, n int) {
	t.Helper()
	if want := fmt.Sprintf("carded_verifications_total{status=%q} %d\n", status, n); !strings.Contains(r.Text("/metrics"), want) {
		t.Errorf("the metrics lack %s", want)
	}
}

func TestSignatureIsCheckedAgainWhenTheRootArrives(t *testing.T) {
	t.Parallel()
	var verifier laterRoot
	verifier.use(t, verify.Config{Offline: true})
	r := registrytest.Start(t, func(c *registrytest.Config) { c.Registry.Crawler.Verifier = &verifier })
	site := r.Site()
	site.Sign(site.Card(), acmeRelease, time.Now())
	server := r.Publish(site, site.Card())
	if server.Signature.Status != card.Unverifiable {
		t.Fatalf("without a root the signature is %s", server.Signature.Status)
	}
	r.Approve(server)
	r.Expect(site.Endpoint, trust.Allow)
	requireSigner(t, r, acmeSigner(sigstoretest.GitHubIssuer))
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonSignerRequired)

	verifier.use(t, verify.Config{RootFiles: []string{saved(t, r.Sigstore.TrustedRoot())}})
	server = r.CrawlOne(site.URL)
	wantChange(t, r.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded), "signer.added")
	r.Approve(server)
	r.Expect(site.Endpoint, trust.Allow)

	// Losing the root again takes back what it vouched for.
	verifier.use(t, verify.Config{Offline: true})
	r.CrawlOne(site.URL)
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonSignerRequired)
}

func TestUnchangedBytesAreVerifiedOnce(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	site.Sign(site.Card(), acmeRelease, time.Now())
	for range 3 {
		r.Publish(site, site.Card())
	}
	wantVerifications(t, r, card.Valid, 1)

	r.Stop()
	r = r.Replica()
	r.CrawlOne(site.URL)
	wantVerifications(t, r, card.Valid, 0)
	site.Sign(site.Card(), acmeRelease, time.Now())
	r.CrawlOne(site.URL)
	wantVerifications(t, r, card.Valid, 1)
}

func TestDownloadsVerifyWithCosign(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	// A reader that tidies text would lose the mark and the line ending.
	document := fmt.Appendf(nil, "\ufeff%s\r\n", site.Card().JSON())
	bundle, err := r.Sigstore.Sign(document, acmeRelease, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	server := signedCard{document, bundle}.publish(r, site)
	site.Sign(grown(site), acmeRelease, time.Now())
	r.Publish(site, grown(site))

	host, version := r.As(v1.Host, "other"), "/v1/servers/"+server.ID+"/versions/"+server.Digest.String()
	got := signedCard{[]byte(host.Text(version + "/card")), []byte(host.Text(version + "/bundle"))}
	if string(got.card) != string(document) || string(got.bundle) != string(bundle) {
		t.Fatalf("the downloads differ from what was served: %q, %q", got.card, got.bundle)
	}

	need.Program(t, "cosign")
	// With a root of its own, cosign uses no network.
	cosign := exec.CommandContext(t.Context(), "cosign", "verify-blob", saved(t, got.card), "--bundle", saved(t, got.bundle),
		"--trusted-root", saved(t, r.Sigstore.TrustedRoot()),
		"--certificate-identity", server.Signature.Subject, "--certificate-oidc-issuer", server.Signature.Issuer)
	cosign.Env = []string{"HOME=" + t.TempDir()}
	if output, err := cosign.CombinedOutput(); err != nil {
		t.Errorf("cosign: %v\n%s", err, output)
	}
}

func TestOperatorsKey(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	key, err := sigstoretest.NewKey()
	if err != nil {
		t.Fatal(err)
	}
	bundle, err := r.Sigstore.SignWithKey(site.Card().JSON(), key, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	requireSigner(t, r, fmt.Sprintf("key: %q", key.Fingerprint()))
	r.Approve(signedCard{site.Card().JSON(), bundle}.publish(r, site))
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonSignerRequired)

	r.Stop()
	r = r.Replica(verifying(t, verify.Config{RootFiles: []string{saved(t, r.Sigstore.TrustedRoot())}, KeyFiles: []string{saved(t, key.PublicPEM())}}))
	r.Approve(r.CrawlOne(site.URL))
	r.Expect(site.Endpoint, trust.Allow)
	r.RevokeForAll(trust.Target{Signer: &trust.SignerPattern{Key: key.Fingerprint()}})
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
}

func TestSignerIsRevokedFromAGivenTime(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	// Logs record whole seconds, so a time within one must cover all of it.
	breach := time.Now().Add(-time.Hour).Truncate(time.Second).Add(time.Second / 2)
	signedAt := func(id sigstoretest.Identity, at time.Time) *registrytest.Site {
		site := r.Site()
		site.Sign(site.Card(), id, at)
		r.Approve(r.Publish(site, site.Card()))
		return site
	}
	before, after := signedAt(acmeRelease, breach.Add(-time.Second)), signedAt(acmeRelease, breach.Add(time.Millisecond))
	other := signedAt(sigstoretest.GitHubWorkflow("acme/docs", acmeRelease.Ref), breach.Add(time.Minute))

	revocation := r.RevokeForAll(trust.Target{Signer: &trust.SignerPattern{Issuer: acmeRelease.Issuer, Repository: acmeRelease.Repository}, Since: breach})
	r.Expect(before.Endpoint, trust.Allow)
	r.Expect(other.Endpoint, trust.Allow)
	r.Expect(after.Endpoint, trust.Deny, trust.ReasonRevoked)

	before.Sign(before.Card(), acmeRelease, time.Now())
	r.CrawlOne(before.URL)
	r.Expect(before.Endpoint, trust.Deny, trust.ReasonRevoked)
	r.Lift(revocation)
	r.Expect(after.Endpoint, trust.Allow)
}
