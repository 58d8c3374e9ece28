package verify_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/verify"
)

func TestRecordsSigner(t *testing.T) {
	in, key := must(sigstoretest.New()), must(sigstoretest.NewKey())
	v := trusting(t, in, must(sigstoretest.NewKey()), key)
	person := sigstoretest.Identity{Issuer: "https://accounts.example", Subject: "ada@acme.example"}
	byKey := card.Signature{Signer: card.Signer{Key: key.Fingerprint()}}
	byWorkflow := card.Signature{
		Signer: card.Signer{
			Issuer:       "https://token.actions.githubusercontent.com",
			Subject:      "https://github.com/acme/issues/.github/workflows/release.yml@refs/tags/v1.0.0",
			Repository:   "https://github.com/acme/issues",
			RepositoryID: release.RepositoryID,
			OwnerID:      release.OwnerID,
			Workflow:     "https://github.com/acme/issues/.github/workflows/release.yml",
		},
		Ref:    "refs/tags/v1.0.0",
		Commit: release.Commit,
	}

	for i, tt := range []struct {
		name   string
		bundle []byte
		want   card.Signature
	}{
		{"message", must(in.Sign(document, release, signedAt)), byWorkflow},
		{"attestation", must(in.Attest(document, release, signedAt)), byWorkflow},
		{"person", must(in.Sign(document, person, signedAt)), card.Signature{Signer: card.Signer{Issuer: person.Issuer, Subject: person.Subject}}},
		{"message by key", must(in.SignWithKey(document, key, signedAt)), byKey},
		{"attestation by key", must(in.AttestWithKey(document, key, signedAt)), byKey},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			want := tt.want
			want.Status, want.SignedAt, want.LogIndex = card.Valid, signedAt, new(int64(i))
			if got := v.Verify(t.Context(), document, tt.bundle); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %#v\nwant %#v", got, want)
			}
			wantRejected(t, v.Verify(t.Context(), bytes.TrimSpace(document), tt.bundle), card.Invalid, "")
		})
	}
}

func TestWorkflowLosesOnlyItsRef(t *testing.T) {
	in := must(sigstoretest.New())
	v := trusting(t, in)
	for _, tt := range []struct{ suffix, ref string }{
		{"", "refs/tags/pkg@1.0.0"},
		{"", "refs/heads/x@refs/tags/v1"},
		{"", release.Commit},
		{"@other.yml", "refs/heads/main"},
		{"@other.yml", release.Commit},
	} {
		id := release
		id.Workflow, id.Ref = id.Workflow+tt.suffix, tt.ref
		if got := v.Verify(t.Context(), document, must(in.Sign(document, id, signedAt))); got.Workflow != id.Workflow {
			t.Errorf("%s at %s: got workflow %q", id.Workflow, id.Ref, got.Workflow)
		}
	}
}

func TestRejects(t *testing.T) {
	in := must(sigstoretest.New())
	v := trusting(t, in)
	message, attestation := must(in.Sign(document, release, signedAt)), must(in.Attest(document, release, signedAt))
	other := must(in.Sign([]byte("other"), sigstoretest.GitHubWorkflow("other/issues", "refs/heads/main"), signedAt))
	relabel := func(b *protobundle.Bundle) {
		b.GetMessageSignature().MessageDigest = decode(message).GetMessageSignature().MessageDigest
	}

	for _, tt := range []struct {
		name    string
		bundle  []byte
		problem string
	}{
		{"empty", nil, "not a Sigstore bundle"},
		{"HTML", []byte("<!doctype html>"), "not a Sigstore bundle"},
		{"truncated", message[:len(message)/2], "not a Sigstore bundle"},
		{"deeply nested", bytes.Repeat([]byte(`{"dsseEnvelope":`), 50_000), "not a Sigstore bundle"},
		{"too large", slices.Concat(message, bytes.Repeat([]byte(" "), verify.MaxBundleSize)), "larger than"},
		{"another document's", other, "other bytes"},
		{"another document's, relabelled", edited(other, relabel), "transparency log"},
		{"another document's attestation", must(in.Attest([]byte("other"), release, signedAt)), "does not match the document"},
		{"another instance's", must(must(sigstoretest.New()).Sign(document, release, signedAt)), "transparency log"},
		{"not logged", must(in.Without(sigstoretest.TransparencyLog).Sign(document, release, signedAt)), "no trusted transparency log"},
		{"no SCT", must(in.Without(sigstoretest.CertificateLog).Sign(document, release, signedAt)), "certificate transparency"},
		{"no issuer", must(in.Sign(document, sigstoretest.Identity{Subject: "ada@acme.example"}, signedAt)), "no OIDC issuer"},
		{"no digest", edited(message, func(b *protobundle.Bundle) { b.GetMessageSignature().MessageDigest = nil }), "unsupported digest"},
		{"no signature", edited(attestation, func(b *protobundle.Bundle) { b.GetDsseEnvelope().Signatures = nil }), ""},
		{"another certificate", edited(message, func(b *protobundle.Bundle) {
			b.VerificationMaterial.Content = decode(other).VerificationMaterial.Content
		}), ""},
		{"redated", edited(message, func(b *protobundle.Bundle) { b.VerificationMaterial.TlogEntries[0].IntegratedTime++ }), "transparency log"},
		{"no verifiable time", edited(message, func(b *protobundle.Bundle) {
			b.VerificationMaterial.TlogEntries[0].InclusionPromise = nil
			b.VerificationMaterial.TimestampVerificationData = nil
		}), "time of signing"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			wantRejected(t, v.Verify(t.Context(), document, tt.bundle), card.Invalid, tt.problem)
		})
	}

	t.Run("relabelled where no log would notice", func(t *testing.T) {
		v := trusting(t, in.Without(sigstoretest.TransparencyLog))
		wantRejected(t, v.Verify(t.Context(), document, edited(other, relabel)), card.Invalid, "does not match the document")
	})
}

// Anyone who serves a bundle can edit the parts that no signature covers.
func TestRecordsOnlyVerifiedDetails(t *testing.T) {
	in := must(sigstoretest.New())
	v := trusting(t, in)
	genuine := must(in.Sign(document, release, signedAt))
	foreign := decode(must(must(sigstoretest.New()).Sign(document, release, signedAt.Add(-time.Hour)))).VerificationMaterial.TlogEntries[0]
	foreign.LogIndex = 99

	for _, tt := range []struct {
		name  string
		edit  func(*protobundle.VerificationMaterial)
		index *int64
	}{
		{"entry of an unknown log", func(m *protobundle.VerificationMaterial) {
			m.TlogEntries = slices.Insert(m.TlogEntries, 0, foreign)
		}, new(int64(0))},
		{"forged entry of the known log", func(m *protobundle.VerificationMaterial) {
			forged := decode(genuine).VerificationMaterial.TlogEntries[0]
			forged.LogIndex, forged.IntegratedTime = 99, 1
			m.TlogEntries = slices.Insert(m.TlogEntries, 0, forged)
		}, nil},
		{"index and time without their promise", func(m *protobundle.VerificationMaterial) {
			entry := m.TlogEntries[0]
			entry.InclusionPromise, entry.LogIndex, entry.IntegratedTime = nil, 99, entry.IntegratedTime+60
		}, nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := v.Verify(t.Context(), document, edited(genuine, func(b *protobundle.Bundle) { tt.edit(b.VerificationMaterial) }))
			wantValid(t, got)
			if !got.SignedAt.Equal(signedAt) || !reflect.DeepEqual(got.LogIndex, tt.index) {
				t.Errorf("recorded time %v and index %v", got.SignedAt, got.LogIndex)
			}
		})
	}
}

func TestRootsStandAlone(t *testing.T) {
	const logs = sigstoretest.TransparencyLog | sigstoretest.CertificateLog
	public, private := must(sigstoretest.New()), must(sigstoretest.New()).Without(logs)
	v := must(verify.New(verify.Config{RootFiles: []string{tempFile(t, private.TrustedRoot()), tempFile(t, public.TrustedRoot())}}))

	wantValid(t, v.Verify(t.Context(), document, must(public.Sign(document, release, signedAt))))
	got := v.Verify(t.Context(), document, must(private.Sign(document, release, signedAt)))
	wantValid(t, got)
	if !got.SignedAt.Equal(signedAt) || got.LogIndex != nil {
		t.Errorf("without a log: got time %v and index %v", got.SignedAt, got.LogIndex)
	}

	for _, missing := range []sigstoretest.Service{sigstoretest.TransparencyLog, sigstoretest.CertificateLog, logs} {
		wantRejected(t, v.Verify(t.Context(), document, must(public.Without(missing).Sign(document, release, signedAt))), card.Invalid, "")
	}
	untimed := must(private.Without(sigstoretest.TimestampAuthority).Sign(document, release, signedAt))
	wantRejected(t, v.Verify(t.Context(), document, untimed), card.Invalid, "time of signing")
}

func TestKeys(t *testing.T) {
	in, key, other := must(sigstoretest.New()), must(sigstoretest.NewKey()), must(sigstoretest.NewKey())
	bundle := must(in.SignWithKey(document, key, signedAt))
	hinting := func(hint string) []byte {
		return edited(bundle, func(b *protobundle.Bundle) { b.VerificationMaterial.GetPublicKey().Hint = hint })
	}
	othersHint := decode(must(in.SignWithKey(document, other, signedAt))).VerificationMaterial.GetPublicKey().Hint
	unlogged := must(in.Without(sigstoretest.TransparencyLog).SignWithKey(document, key, signedAt))

	wantRejected(t, trusting(t, in).Verify(t.Context(), document, bundle), card.Unverifiable, "not configured")
	wantRejected(t, trusting(t, in, other).Verify(t.Context(), document, bundle), card.Unverifiable, "not configured")
	wantRejected(t, trusting(t, in, other).Verify(t.Context(), document, hinting(othersHint)), card.Invalid, "")
	wantRejected(t, trusting(t, in, key).Verify(t.Context(), document, unlogged), card.Invalid, "transparency log")
	if got := trusting(t, in, other, key).Verify(t.Context(), document, hinting("release key")); got.Key != key.Fingerprint() {
		t.Errorf("with a free-form hint: got %+v", got)
	}
}

func TestVerifyFrom(t *testing.T) {
	in, key := must(sigstoretest.New()), must(sigstoretest.NewKey())
	v := trusting(t, in, key)
	keyless, keyed := must(in.Sign(document, release, signedAt)), must(in.SignWithKey(document, key, signedAt))
	identity := verify.Expected{Issuer: release.Issuer, Subject: release.Subject}
	digest := must(verify.ParseDigest(fmt.Sprintf("sha256:%x", sha256.Sum256(document))))

	for _, tt := range []struct {
		name   string
		want   verify.Expected
		bundle []byte
		valid  bool
	}{
		{"identity", identity, keyless, true},
		{"identity, attested", identity, must(in.Attest(document, release, signedAt)), true},
		{"key", verify.Expected{Key: true}, keyed, true},
		{"other issuer", verify.Expected{Issuer: "https://accounts.example", Subject: release.Subject}, keyless, false},
		{"start of the subject", verify.Expected{Issuer: release.Issuer, Subject: release.Workflow}, keyless, false},
		{"issuer alone", verify.Expected{Issuer: release.Issuer}, keyless, false},
		{"subject alone", verify.Expected{Subject: release.Subject}, keyless, false},
		{"certificate for a key", verify.Expected{Key: true}, keyless, false},
		{"key for a certificate", identity, keyed, false},
		{"no one, certificate", verify.Expected{}, keyless, false},
		{"no one, key", verify.Expected{}, keyed, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for _, artifact := range []verify.Artifact{verify.Document(document), digest} {
				if got := v.VerifyFrom(t.Context(), tt.want, artifact, tt.bundle); tt.valid {
					wantValid(t, got)
				} else {
					wantRejected(t, got, card.Invalid, "signed by")
				}
			}
		})
	}
}

func TestParseDigestRefuses(t *testing.T) {
	digits := strings.Repeat("ab", sha256.Size)
	for _, text := range []string{"", "sha256:", digits, "sha512:" + digits, "sha256:" + digits[2:], "sha256:" + digits + "zz"} {
		if _, err := verify.ParseDigest(text); err == nil {
			t.Errorf("ParseDigest(%q) succeeded", text)
		}
	}
}

func TestWindowsEncodings(t *testing.T) {
	in, key := must(sigstoretest.New()), must(sigstoretest.NewKey())
	bundle := must(in.SignWithKey(document, key, signedAt))
	for name, enc := range map[string]encoding.Encoding{
		"CRLF":      encoding.Nop,
		"UTF-8 BOM": unicode.UTF8BOM,
		"UTF-16LE":  unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":  unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		t.Run(name, func(t *testing.T) {
			save := func(text []byte) []byte {
				return must(enc.NewEncoder().Bytes([]byte(strings.ReplaceAll(strings.TrimSpace(string(text))+"\n", "\n", "\r\n"))))
			}
			v := must(verify.New(verify.Config{
				RootFiles: []string{tempFile(t, save(in.TrustedRoot()))},
				KeyFiles:  []string{tempFile(t, save(key.PublicPEM()))},
			}))
			wantValid(t, v.Verify(t.Context(), document, save(bundle)))
			wantRejected(t, v.Verify(t.Context(), save(document), bundle), card.Invalid, "other bytes")
		})
	}
}

func TestNewRefuses(t *testing.T) {
	in, key := must(sigstoretest.New()), must(sigstoretest.NewKey()).PublicPEM()
	timeless := in.Without(sigstoretest.TransparencyLog | sigstoretest.TimestampAuthority)
	for name, cfg := range map[string]verify.Config{
		"missing root":         {RootFiles: []string{tempFile(t, nil) + ".missing"}},
		"empty root":           {RootFiles: []string{tempFile(t, nil)}},
		"root without a clock": {RootFiles: []string{tempFile(t, timeless.TrustedRoot())}},
		"not a key":            {KeyFiles: []string{tempFile(t, document)}},
		"two keys in a file":   {KeyFiles: []string{tempFile(t, slices.Concat(key, key))}},
	} {
		if _, err := verify.New(cfg); err == nil {
			t.Errorf("%s: New succeeded", name)
		}
	}
}

func TestGeneration(t *testing.T) {
	a, b := tempFile(t, must(sigstoretest.New()).TrustedRoot()), tempFile(t, must(sigstoretest.New()).TrustedRoot())
	generation := func(keys []string, roots ...string) string {
		return must(verify.New(verify.Config{RootFiles: roots, KeyFiles: keys})).Generation(t.Context())
	}
	if generation(nil, a, b) != generation(nil, b, a) {
		t.Error("the same roots have different generations")
	}
	keys := []string{tempFile(t, must(sigstoretest.NewKey()).PublicPEM())}
	all := []string{generation(nil, a), generation(nil, b), generation(nil, a, b), generation(keys, a)}
	if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(distinct) != len(all) {
		t.Errorf("different trust material shares a generation: %q", all)
	}
}

func BenchmarkVerify(b *testing.B) {
	in := must(sigstoretest.New())
	v := trusting(b, in)
	bundle := must(in.Sign(document, release, signedAt))
	b.ReportAllocs()
	for b.Loop() {
		wantValid(b, v.Verify(b.Context(), document, bundle))
	}
}
