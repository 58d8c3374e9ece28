package sigstoretest_test

import (
	"bytes"
	"sync"
	"testing"
	"time"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// The check is sigstore-go's own, with every kind of evidence demanded, so that a
// mistake here and one in our verifier cannot hide each other.
func TestBundlesPassStrictVerification(t *testing.T) {
	in, err := sigstoretest.New()
	if err != nil {
		t.Fatal(err)
	}
	trusted, err := root.NewTrustedRootFromJSON(in.TrustedRoot())
	if err != nil {
		t.Fatal(err)
	}
	verifier, err := verify.NewVerifier(trusted, verify.WithTransparencyLog(1), verify.WithIntegratedTimestamps(1),
		verify.WithSignedTimestamps(1), verify.WithSignedCertificateTimestamps(1))
	if err != nil {
		t.Fatal(err)
	}
	document, id := []byte("{}"), sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1.0.0")
	identity, err := verify.NewShortCertificateIdentity(id.Issuer, "", id.Subject, "")
	if err != nil {
		t.Fatal(err)
	}
	check := func(data []byte, err error) error {
		if err != nil {
			return err
		}
		var b bundle.Bundle
		if err := b.UnmarshalJSON(data); err != nil {
			return err
		}
		_, err = verifier.Verify(&b, verify.NewPolicy(verify.WithArtifact(bytes.NewReader(document)), verify.WithCertificateIdentity(identity)))
		return err
	}

	// Enough entries for the log's tree to take many shapes.
	var wg sync.WaitGroup
	for years := range 20 {
		wg.Go(func() {
			at := time.Now().AddDate(-years, 0, 0)
			if err := check(in.Sign(document, id, at)); err != nil {
				t.Errorf("signed at %v: %v", at, err)
			}
			if err := check(in.Attest(document, id, at)); err != nil {
				t.Errorf("attested at %v: %v", at, err)
			}
		})
	}
	wg.Wait()
}
