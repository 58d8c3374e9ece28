package verify

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	sigstore "github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/carded-mcp/carded/card"
)

// A rootSource supplies the roots in use. It is safe for concurrent use.
type rootSource interface {
	// roots returns at least one root, or else the reason why there is none.
	roots(ctx context.Context) ([]*trustRoot, error)
}

// fixedRoots are the roots that the operator configured.
type fixedRoots []*trustRoot

func (f fixedRoots) roots(context.Context) ([]*trustRoot, error) { return f, nil }

// A trustRoot is one Sigstore instance. Roots are never pooled, or one
// instance's timestamp could stand in for another's transparency log.
type trustRoot struct {
	material *root.TrustedRoot
	digest   [sha256.Size]byte // of the JSON
}

// loadRoots reads files that each hold one root, or several as JSON Lines.
func loadRoots(paths []string) (fixedRoots, error) {
	files, err := loadFiles("trusted root", paths, parseRoots)
	return slices.Concat(files...), err
}

func parseRoots(data []byte) (fixedRoots, error) {
	var roots fixedRoots
	for _, line := range splitJSONLines(data) {
		parsed, err := parseRoot(line)
		if err != nil {
			return nil, err
		}
		roots = append(roots, parsed)
	}
	return roots, nil
}

func parseRoot(data []byte) (*trustRoot, error) {
	material, err := root.NewTrustedRootFromJSON(data)
	if err != nil {
		return nil, err
	}
	if len(material.RekorLogs()) == 0 && len(material.TimestampingAuthorities()) == 0 {
		return nil, errors.New("it has no transparency log and no timestamp authority, so it can vouch for no signature")
	}
	return &trustRoot{material: material, digest: sha256.Sum256(data)}, nil
}

// verify checks b against this root alone. With a key, b must be signed by it;
// with nil, by a certificate of this root. Every Valid result is made here.
func (r *trustRoot) verify(b *signedBundle, key *publicKey) (card.Signature, error) {
	// "Unsafe" only in that the identity is recorded here and judged by the caller.
	material, signer := root.TrustedMaterial(r.material), sigstore.WithoutIdentitiesUnsafe()
	if key != nil {
		material, signer = root.TrustedMaterialCollection{r.material, key.materialFor(b)}, sigstore.WithKey()
	}
	verifier, err := sigstore.NewVerifier(material, r.requirements(key == nil)...)
	if err != nil {
		return card.Signature{}, err
	}
	result, err := verifier.Verify(b.Bundle, sigstore.NewPolicy(b.artifact, signer))
	if err != nil {
		return card.Signature{}, err
	}

	sig, err := describe(result, key)
	if err != nil {
		return card.Signature{}, err
	}
	sig.Status = card.Valid
	sig.LogIndex = r.logIndex(b)
	return sig, nil
}

// requirements lists the evidence that a bundle must carry. It follows from what the
// root has, never from what the bundle offers.
func (r *trustRoot) requirements(certificate bool) []sigstore.VerifierOption {
	required := []sigstore.VerifierOption{
		sigstore.WithObserverTimestamps(1),
		sigstore.WithoutStatementPredicate(), // only an attestation's subjects matter
	}
	if len(r.material.RekorLogs()) > 0 {
		required = append(required, sigstore.WithTransparencyLog(1))
	}
	if certificate && len(r.material.CTLogs()) > 0 {
		required = append(required, sigstore.WithSignedCertificateTimestamps(1))
	}
	return required
}

// logIndex returns the place of a verified bundle in this root's log, or nil
// unless the log vouches for the number. Verification passes over entries that
// it cannot check, so only a sole entry of a known log is sure to be checked;
// and in Rekor v1 only the inclusion promise covers the index.
func (r *trustRoot) logIndex(b *signedBundle) *int64 {
	entries, err := b.TlogEntries()
	if err != nil {
		return nil
	}
	entries = slices.DeleteFunc(entries, func(e *tlog.Entry) bool {
		return r.material.RekorLogs()[hex.EncodeToString([]byte(e.LogKeyID()))] == nil
	})
	if len(entries) != 1 {
		return nil
	}
	if entry := entries[0]; entry.IsRekorV2() || entry.HasInclusionPromise() {
		return new(entry.LogIndex())
	}
	return nil
}
