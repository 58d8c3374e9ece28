package verify

import (
	"errors"
	"fmt"
	"strings"
	"time"

	sigstore "github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/carded-mcp/carded/card"
)

// Expected names the signer that [Verifier.VerifyFrom] accepts: an identity, or
// the Verifier's keys. Anything less, such as the zero value, accepts no one.
type Expected struct {
	// Issuer and Subject must both equal the certificate's exactly.
	Issuer, Subject string
	// Key demands a signature by one of [Config.KeyFiles] instead.
	Key bool
}

func (e Expected) check(got card.Signer) error {
	name := got.String()
	if got.Key == "" {
		// The whole subject: a ref is often all that differs.
		name = got.Subject + " (" + got.Issuer + ")"
	}
	switch {
	case e.Key && got.Key == "":
		return fmt.Errorf("signed by %s, not by the expected key", name)
	case !e.Key && (got.Key != "" || got.Issuer != e.Issuer || got.Subject != e.Subject):
		return fmt.Errorf("signed by %s, not by %s (%s)", name, e.Subject, e.Issuer)
	}
	return nil
}

const githubIssuer = "https://token.actions.githubusercontent.com"

// describe records who signed and when. A certificate's signer always has an
// issuer and a subject; sigstore-go insists on the latter.
func describe(result *sigstore.VerificationResult, key *publicKey) (card.Signature, error) {
	sig := card.Signature{SignedAt: earliest(result.VerifiedTimestamps)}
	if key != nil {
		sig.Key = key.fingerprint()
		return sig, nil
	}
	cert := result.Signature.Certificate
	if cert.Issuer == "" {
		return card.Signature{}, errors.New("the certificate names no OIDC issuer")
	}
	sig.Signer = card.Signer{
		Issuer:       cert.Issuer,
		Subject:      cert.SubjectAlternativeName,
		Repository:   cert.SourceRepositoryURI,
		RepositoryID: cert.SourceRepositoryIdentifier,
		OwnerID:      cert.SourceRepositoryOwnerIdentifier,
		Workflow:     withoutRef(cert.BuildSignerURI),
	}
	sig.Ref = cert.SourceRepositoryRef
	sig.Commit = cert.SourceRepositoryDigest
	// Certificates from before March 2023 have only extensions that are GitHub's own.
	if sig.Repository == "" && cert.Issuer == githubIssuer && cert.GithubWorkflowRepository != "" {
		sig.Repository, sig.Workflow = "https://github.com/"+cert.GithubWorkflowRepository, withoutRef(cert.SubjectAlternativeName)
		sig.Ref, sig.Commit = cert.GithubWorkflowRef, cert.GithubWorkflowSHA
	}
	return sig, nil
}

// withoutRef strips "@refs/..." or "@COMMIT" from a workflow's URL. File names
// and refs may both contain "@", and a file called "release.yml@x.yml" must not
// pass for "release.yml".
func withoutRef(workflow string) string {
	if file, _, ok := strings.Cut(workflow, "@refs/"); ok {
		return file
	}
	if i := strings.LastIndexByte(workflow, '@'); i >= 0 {
		return workflow[:i]
	}
	return workflow
}

func earliest(stamps []sigstore.TimestampVerificationResult) time.Time {
	var first time.Time
	for _, stamp := range stamps {
		if first.IsZero() || stamp.Timestamp.Before(first) {
			first = stamp.Timestamp
		}
	}
	return first.UTC()
}
