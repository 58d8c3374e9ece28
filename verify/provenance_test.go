package verify_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/verify"
)

func TestRealProvenance(t *testing.T) {
	dir := need.TestData(t, "provenance")
	v := must(verify.New(verify.Config{RootFiles: []string{filepath.Join(need.TestData(t, "sigstore-conformance"), "trusted_root.json")}}))
	rows := strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, "EXPECTED.tsv"))))), "\n")[1:]
	if files := must(filepath.Glob(filepath.Join(dir, "*", "*"))); len(files) != len(rows) || len(rows) == 0 {
		t.Fatalf("%d files and %d rows", len(files), len(rows))
	}
	for _, row := range rows {
		fields := strings.Split(row, "\t")
		t.Run(fields[0], func(t *testing.T) {
			attestations, release, file := must(os.ReadFile(filepath.Join(dir, fields[0]))), must(launch.ParsePackage(fields[1])), card.File{Digest: fields[2]}
			if encoded, ok := strings.CutPrefix(file.Digest, "sha512-"); ok {
				file.Digest = fmt.Sprintf("sha512:%x", must(base64.StdEncoding.DecodeString(encoded)))
			} else {
				file.Name = strings.SplitAfter(path.Base(fields[0]), ".tar.gz")[0]
			}
			sig := v.VerifyProvenance(t.Context(), release, file, attestations)
			if sig.Status != card.Valid || sig.Repository != fields[3] || len(sig.Commit) != 40 || !strings.HasPrefix(sig.Ref, "refs/") || sig.Workflow == "" {
				t.Errorf("got %+v, want it valid, from %s, with a workflow, commit and ref", sig, fields[3])
			}
			otherDigest := card.File{Name: file.Name, Digest: file.Digest[:len(file.Digest)-4] + "0000"}
			for what, sig := range map[string]card.Signature{
				"digest":  v.VerifyProvenance(t.Context(), release, otherDigest, attestations),
				"name":    v.VerifyProvenance(t.Context(), launch.Package{ID: release.ID + "x", Version: release.Version}, file, attestations),
				"version": v.VerifyProvenance(t.Context(), launch.Package{ID: release.ID, Version: release.Version + "1"}, file, attestations),
			} {
				if sig.Status != card.Invalid || sig.Signer != (card.Signer{}) {
					t.Errorf("for another %s: got %+v, want it invalid", what, sig)
				}
			}
		})
	}
}

func provenanceVerifier(t testing.TB, in *sigstoretest.Instance) *verify.Verifier {
	root := filepath.Join(t.TempDir(), "root.json")
	if err := os.WriteFile(root, in.TrustedRoot(), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(verify.New(verify.Config{RootFiles: []string{root}}))
}

func TestWhatCountsAsProvenance(t *testing.T) {
	in, id := must(sigstoretest.New()), sigstoretest.GitHubWorkflow("acme/mcp", "refs/heads/main")
	v, digest := provenanceVerifier(t, in), "sha256:"+strings.Repeat("ab", 32)
	state := func(predicate, name string) string {
		return string(must(in.State(sigstoretest.Statement{PredicateType: predicate, Name: name, Digest: digest}, id, time.Now())))
	}
	list := func(bundle string) string {
		return `{"attestations":[{"predicateType":"` + sigstoretest.SLSAProvenance + `","bundle":` + bundle + `}]}`
	}
	const npm, image, slsa = "pkg:npm/mcp@1.0.0", "pkg:docker/images.example/acme/mcp@1.0.0", sigstoretest.SLSAProvenance
	receipt := sigstoretest.Statement{PredicateType: "https://github.com/npm/attestation/tree/main/specs/publish/v0.1", Name: npm, Digest: digest}
	elsewhere := must(must(sigstoretest.New()).State(sigstoretest.Statement{PredicateType: slsa, Name: npm, Digest: digest}, id, time.Now()))
	for _, tt := range []struct {
		name, release, attestations string
		want                        card.SignatureStatus
	}{
		{"provenance", npm, list(state(slsa, npm)), card.Valid},
		{"the index's receipt, listed as provenance", npm, list(string(must(in.StateWithKey(receipt, must(sigstoretest.NewKey()), time.Now())))), card.Unsigned},
		{"an empty list", npm, `{"attestations":[]}`, card.Unsigned},
		{"no list", npm, `{}`, card.Invalid},
		{"no bundle", npm, list("null"), card.Invalid},
		{"no name", npm, list(state(slsa, "")), card.Invalid},
		{"a signature on the bytes", npm, list(string(must(in.Sign(nil, id, time.Now())))), card.Invalid},
		{"another Sigstore", npm, list(string(elsewhere)), card.Invalid},
		{"an image", image, state(slsa, "images.example/acme/mcp"), card.Valid},
		{"an image that cosign signed", image, state("https://sigstore.dev/cosign/sign/v1", ""), card.Valid},
		{"another image", image, state(slsa, "images.example/acme/other"), card.Invalid},
		{"another version tag", image, state(slsa, "images.example/acme/mcp:0.9.0"), card.Invalid},
		{"an image's list of parts", image, state("https://spdx.dev/Document", "images.example/acme/mcp"), card.Unsigned},
	} {
		if got := v.VerifyProvenance(t.Context(), must(launch.ParsePackage(tt.release)), card.File{Digest: digest}, []byte(tt.attestations)); got.Status != tt.want {
			t.Errorf("%s: got %+v, want %s", tt.name, got, tt.want)
		}
	}
}

func FuzzVerifyProvenance(f *testing.F) {
	v := provenanceVerifier(f, must(sigstoretest.New()))
	f.Add([]byte(`{"attestations":[{"bundle":{"dsseEnvelope":{"payload":"e30="}}}]}`))
	f.Add([]byte(`{"attestation_bundles":[{"attestations":[{"envelope":{"statement":"e30=","signature":"AA=="},"verification_material":{"certificate":"AA==","transparency_entries":[]}}]}]}`))
	f.Fuzz(func(t *testing.T, attestations []byte) {
		for _, id := range []string{"pkg:npm/mcp", "pkg:pypi/mcp", "pkg:docker/mcp"} {
			sig := v.VerifyProvenance(t.Context(), launch.Package{ID: id, Version: "1.0.0"}, card.File{Digest: "sha256:ab"}, attestations)
			if sig.Status == card.Valid || sig.Signer != (card.Signer{}) {
				t.Errorf("%s: got %+v", id, sig)
			}
		}
	})
}
