package verify_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/verify"
)

// jsonLines is how actions/attest and the gh attestation commands save files:
// each value on a line, ended as the system ends lines.
func jsonLines(end string, values ...[]byte) []byte {
	return append(bytes.Join(values, []byte(end)), end...)
}

// asVersion02 gives a bundle the form that early releases of the action wrote.
func asVersion02(b *protobundle.Bundle) {
	b.MediaType = "application/vnd.dev.sigstore.bundle+json;version=0.2"
	b.VerificationMaterial.Content = &protobundle.VerificationMaterial_X509CertificateChain{
		X509CertificateChain: &protocommon.X509CertificateChain{
			Certificates: []*protocommon.X509Certificate{b.GetVerificationMaterial().GetCertificate()},
		},
	}
}

func TestGitHubAttestationsAsSaved(t *testing.T) {
	public := must(sigstoretest.New()).Without(sigstoretest.TimestampAuthority)
	private := must(sigstoretest.New()).Without(sigstoretest.TransparencyLog | sigstoretest.CertificateLog)
	roots := tempFile(t, jsonLines("\n", public.TrustedRoot(), private.TrustedRoot()))
	v := must(verify.New(verify.Config{RootFiles: []string{roots}}))
	other := []byte("another file")

	for repository, in := range map[string]*sigstoretest.Instance{"public": public, "private": private} {
		own, others := must(in.Attest(document, release, signedAt)), must(in.Attest(other, release, signedAt.Add(time.Hour)))
		for name, file := range map[string][]byte{
			"one subject":           jsonLines("\n", own),
			"on Windows":            jsonLines("\r\n", others, own),
			"several subjects":      jsonLines("\n", must(in.AttestAll([][]byte{other, document}, release, signedAt))),
			"a line for each file":  jsonLines("\n", others, own, others),
			"version 0.2":           jsonLines("\n", edited(own, asVersion02)),
			"a full download of 30": jsonLines("\n", slices.Repeat([][]byte{own}, 30)...),
		} {
			t.Run(repository+"/"+name, func(t *testing.T) {
				got := v.Verify(t.Context(), document, file)
				wantValid(t, got)
				if got.Subject != release.Subject || !got.SignedAt.Equal(signedAt) || (got.LogIndex == nil) != (in == private) {
					t.Errorf("recorded %#v", got)
				}
				wantRejected(t, v.Verify(t.Context(), []byte("never signed"), file), card.Invalid, "")
			})
		}
	}

	// Sharing a file with a root that has no log excuses no one else from theirs.
	unlogged := must(public.Without(sigstoretest.TransparencyLog).Attest(document, release, signedAt))
	wantRejected(t, v.Verify(t.Context(), document, unlogged), card.Invalid, "")
}

func TestSeveralBundlesInOneFile(t *testing.T) {
	in := must(sigstoretest.New())
	v, successor := trusting(t, in), sigstoretest.GitHubWorkflow("acme/site", "refs/heads/main")
	first, second := must(in.Attest(document, release, signedAt)), must(in.Attest(document, successor, signedAt.Add(time.Hour)))

	for _, file := range [][]byte{jsonLines("\n", first, second), jsonLines("\n", second, first)} {
		if got := v.Verify(t.Context(), document, file); got.Subject != successor.Subject {
			t.Errorf("recorded %#v, want the later signer", got)
		}
		got := v.VerifyFrom(t.Context(), verify.Expected{Issuer: release.Issuer, Subject: release.Subject}, verify.Document(document), file)
		wantValid(t, got)
		if !got.SignedAt.Equal(signedAt) {
			t.Errorf("recorded %#v, want the expected signer's own time", got)
		}
		wantRejected(t, v.VerifyFrom(t.Context(), verify.Expected{Key: true}, verify.Document(document), file), card.Invalid, "not by the expected key")
	}

	unknownKey := must(in.SignWithKey(document, must(sigstoretest.NewKey()), signedAt))
	wantRejected(t, v.Verify(t.Context(), document, jsonLines("\n", []byte("{}"), unknownKey)), card.Unverifiable, "not configured")
	wantRejected(t, v.Verify(t.Context(), document, jsonLines("\n", first, second[:100])), card.Invalid, "not a Sigstore bundle")
	wantRejected(t, v.Verify(t.Context(), document, jsonLines("\n", slices.Repeat([][]byte{first}, 33)...)), card.Invalid, "more than 32")
}
