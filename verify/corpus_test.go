package verify_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/verify"
)

// A conformanceCase is one folder of sigstore-conformance's bundle-verify suite.
type conformanceCase struct {
	config           verify.Config
	want             verify.Expected
	artifact, bundle []byte
}

func readConformanceCase(suite, name string) conformanceCase {
	// path returns the case's own file if it has one.
	path := func(file, otherwise string) string {
		own := filepath.Join(suite, "bundle-verify", name, file)
		if _, err := os.Stat(own); err != nil {
			return otherwise
		}
		return own
	}
	text := func(file, otherwise string) string {
		if own := path(file, ""); own != "" {
			return strings.TrimSpace(string(must(os.ReadFile(own))))
		}
		return otherwise
	}
	c := conformanceCase{
		config: verify.Config{RootFiles: []string{path("trusted_root.json", filepath.Join(suite, "trusted_root.json"))}},
		want: verify.Expected{
			Issuer:  text("issuer", "https://token.actions.githubusercontent.com"),
			Subject: text("identity", "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"),
		},
		artifact: must(os.ReadFile(path("artifact", filepath.Join(suite, "bundle-verify", "a.txt")))),
		bundle:   must(os.ReadFile(path("bundle.sigstore.json", ""))),
	}
	if key := path("key.pub", ""); key != "" {
		c.config.KeyFiles, c.want = []string{key}, verify.Expected{Key: true}
	}
	return c
}

func TestConformance(t *testing.T) {
	suite := need.TestData(t, "sigstore-conformance")
	bundles := must(filepath.Glob(filepath.Join(suite, "bundle-verify", "*", "bundle.sigstore.json")))
	if len(bundles) != 70 {
		t.Errorf("found %d cases, want 70", len(bundles))
	}
	for _, path := range bundles {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			c, valid := readConformanceCase(suite, name), !strings.HasSuffix(name, "_fail")
			v, err := verify.New(c.config)
			if err != nil {
				if valid {
					t.Fatal(err)
				}
				t.Log("refused at start:", err)
				return
			}
			digest := must(verify.ParseDigest(fmt.Sprintf("sha256:%x", sha256.Sum256(c.artifact))))
			// No case fails by its identity alone, so Verify has to agree as well.
			for how, got := range map[string]card.Signature{
				"file":       v.VerifyFrom(t.Context(), c.want, verify.Document(c.artifact), c.bundle),
				"digest":     v.VerifyFrom(t.Context(), c.want, digest, c.bundle),
				"any signer": v.Verify(t.Context(), c.artifact, c.bundle),
			} {
				if (got.Status == card.Valid) != valid {
					t.Errorf("%s: got %s (%s)", how, got.Status, got.Problem)
				}
			}
		})
	}
}

func TestCardsSignedByCosign(t *testing.T) {
	dir := need.TestData(t, "signed-cards")
	v := must(verify.New(verify.Config{RootFiles: []string{filepath.Join(dir, "trusted_root.json")}}))
	read := func(name, file string) []byte { return must(os.ReadFile(filepath.Join(dir, name, file))) }
	cards := map[string]struct {
		owner, tag, repositoryID, ownerID string
		logIndex                          int64
	}{
		"1-first":              {"acme", "v1.0.0", "101", "11", 0},
		"2-patch":              {"acme", "v1.0.1", "101", "11", 1},
		"3-grown":              {"acme", "v1.1.0", "101", "11", 2},
		"other-signer":         {"someone-else", "v1.0.1", "202", "22", 3},
		"lookalike-owner":      {"acme-labs", "v1.0.1", "303", "33", 4},
		"recreated-repository": {"acme", "v1.0.1", "404", "44", 5},
		"relative-endpoint":    {"acme", "v1.0.0", "101", "11", 6},
		"in-toto":              {"acme", "v1.0.1", "101", "11", 7},
	}
	for name, tt := range cards {
		t.Run(name, func(t *testing.T) {
			served, bundle := read(name, "mcp.json"), read(name, "mcp.json.sigstore.json")
			got := v.Verify(t.Context(), served, bundle)
			wantValid(t, got)

			repository, ref := "https://github.com/"+tt.owner+"/issues", "refs/tags/"+tt.tag
			workflow := repository + "/.github/workflows/release.yml"
			want := card.Signer{
				Issuer: "http://127.0.0.1:5556/oidc", Subject: workflow + "@" + ref, Workflow: workflow,
				Repository: repository, RepositoryID: tt.repositoryID, OwnerID: tt.ownerID,
			}
			if got.Signer != want || got.Ref != ref || got.SignedAt.IsZero() || got.LogIndex == nil || *got.LogIndex != tt.logIndex {
				t.Errorf("got %#v, want %#v at %s with index %d", got, want, ref, tt.logIndex)
			}

			for other := range cards {
				// Some folders hold the same card under different signatures.
				if swapped := read(other, "mcp.json"); string(swapped) != string(served) {
					wantRejected(t, v.Verify(t.Context(), swapped, bundle), card.Invalid, "")
				}
			}
		})
	}
}

// BenchmarkPublicBundle has the P-384 certificate chains of a real instance, which
// cost far more than the test kit's P-256.
func BenchmarkPublicBundle(b *testing.B) {
	suite := need.TestData(b, "sigstore-conformance")
	for _, name := range []string{"happy-path-v0.3", "rekor2-happy-path"} {
		b.Run(name, func(b *testing.B) {
			c := readConformanceCase(suite, name)
			v := must(verify.New(c.config))
			b.ReportAllocs()
			for b.Loop() {
				wantValid(b, v.Verify(b.Context(), c.artifact, c.bundle))
			}
		})
	}
}
