package verify

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	sigstore "github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// VerifyProvenance checks what an index serves as the provenance of one file of a
// release: npm's list of attestations, a PEP 740 provenance or attestation, or an
// image's bundles in JSON Lines.
//
// It is Valid only if the signed statement is about that name, version and digest.
// It is Unsigned if there are only statements of other kinds, such as the index's
// own receipt for an upload. In all else it is like [Verifier.Verify].
func (v *Verifier) VerifyProvenance(ctx context.Context, release launch.Package, file card.File, attestations []byte) card.Signature {
	return v.verifyProvenance(ctx, release, file, attestations, anySigner)
}

// VerifyProvenanceFrom is like VerifyProvenance, but genuine provenance by anyone
// other than the expected signer is Invalid.
func (v *Verifier) VerifyProvenanceFrom(ctx context.Context, want Expected, release launch.Package, file card.File, attestations []byte) card.Signature {
	return v.verifyProvenance(ctx, release, file, attestations, want.check)
}

func (v *Verifier) verifyProvenance(ctx context.Context, release launch.Package, file card.File, attestations []byte, accept func(card.Signer) error) card.Signature {
	format, ok := provenanceFormats[release.Type()]
	switch {
	case !ok:
		return rejected(errors.New("only npm packages, PyPI packages and images have provenance"))
	case format.isOtherKind(attestations): // such as a list of an image's parts, which is large
		return card.Signature{Status: card.Unsigned}
	case len(attestations) > MaxBundleSize:
		return rejected(fmt.Errorf("the provenance is larger than %d bytes", MaxBundleSize))
	}
	bundles, err := format.bundles(toUTF8(attestations))
	if err != nil {
		return rejected(fmt.Errorf("the provenance is malformed: %w", err))
	}
	bundles = slices.DeleteFunc(bundles, format.isOtherKind)
	switch {
	case len(bundles) == 0:
		return card.Signature{Status: card.Unsigned}
	case len(bundles) > maxBundles:
		return rejected(fmt.Errorf("the provenance holds more than %d bundles", maxBundles))
	}
	return v.verifyBest(ctx, Artifact{release: &releaseFile{format, release, file}}, bundles, accept)
}

// A statement is the part of an in-toto statement that says what it is about.
type statement struct {
	PredicateType string    `json:"predicateType"`
	Subjects      []subject `json:"subject"`
}

type subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// A releaseFile is what provenance has to be about.
type releaseFile struct {
	format  provenanceFormat
	release launch.Package
	file    card.File
}

// bind demands that one and the same subject has both the digest and the name.
// The statement is read before it is verified, which can only refuse it early.
func (f *releaseFile) bind(b *bundle.Bundle) (sigstore.ArtifactPolicyOption, error) {
	algorithm, digits, _ := strings.Cut(f.file.Digest, ":")
	digest, err := hex.DecodeString(digits)
	if err != nil || len(digest) == 0 || algorithm != "sha256" && algorithm != "sha512" {
		return nil, errors.New("the release has no SHA-256 or SHA-512 digest")
	}
	var said statement
	if json.Unmarshal(b.GetDsseEnvelope().GetPayload(), &said) != nil || !f.format.isProvenance(said.PredicateType) {
		return nil, errors.New("the bundle holds no statement of provenance")
	}
	subjects := slices.DeleteFunc(said.Subjects, func(s subject) bool { return !strings.EqualFold(s.Digest[algorithm], digits) })
	if len(subjects) == 0 {
		return nil, errors.New("the provenance is for other bytes than this release's")
	}
	if !slices.ContainsFunc(subjects, func(s subject) bool { return f.format.names(s.Name, f.release, f.file) }) {
		return nil, fmt.Errorf("the provenance is for another release, %s", card.Quote(subjects[0].Name))
	}
	return sigstore.WithArtifactDigest(algorithm, digest), nil
}
