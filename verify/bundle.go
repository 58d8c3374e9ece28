package verify

import (
	"bytes"
	"crypto"
	"fmt"

	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	sigstore "github.com/sigstore/sigstore-go/pkg/verify"
)

// MaxBundleSize is the size in bytes of the largest bundle file that is read; a
// larger one is Invalid. A signature takes under 20 kB, and the rest is room for
// an attestation's predicate.
const MaxBundleSize = 1 << 20

// maxBundles bounds the work that one file can cause. It is above the 30 that
// "gh attestation download" saves by default.
const maxBundles = 32

// messageHashes are the digests that a message signature may state.
var messageHashes = map[protocommon.HashAlgorithm]crypto.Hash{
	protocommon.HashAlgorithm_SHA2_256: crypto.SHA256,
	protocommon.HashAlgorithm_SHA2_384: crypto.SHA384,
	protocommon.HashAlgorithm_SHA2_512: crypto.SHA512,
}

// A signedBundle is a well-formed but unverified bundle, together with the
// artifact that it has to sign.
type signedBundle struct {
	*bundle.Bundle
	artifact sigstore.ArtifactPolicyOption
}

// splitBundles returns the bundles in a file, of which there is at least one.
func splitBundles(file []byte) ([][]byte, error) {
	if len(file) > MaxBundleSize {
		return nil, fmt.Errorf("the bundle is larger than %d bytes", MaxBundleSize)
	}
	bundles := splitJSONLines(toUTF8(file))
	if len(bundles) > maxBundles {
		return nil, fmt.Errorf("the file holds more than %d bundles", maxBundles)
	}
	return bundles, nil
}

// parseBundle makes the checks that need no trust root.
func parseBundle(data []byte, artifact Artifact) (*signedBundle, error) {
	var b bundle.Bundle
	if err := b.UnmarshalJSON(data); err != nil {
		return nil, fmt.Errorf("the file is not a Sigstore bundle: %w", err)
	}
	binding, err := bind(&b, artifact)
	if err != nil {
		return nil, err
	}
	return &signedBundle{Bundle: &b, artifact: binding}, nil
}

// bind returns the requirement that b signs the artifact. The digest in it is always
// our own; the one that the bundle states serves only to fail early.
func bind(b *bundle.Bundle, artifact Artifact) (sigstore.ArtifactPolicyOption, error) {
	if artifact.release != nil {
		return artifact.release.bind(b)
	}
	if b.GetDsseEnvelope() != nil {
		digest, err := artifact.digest(crypto.SHA256)
		if err != nil {
			return nil, err
		}
		return sigstore.WithArtifactDigest("sha256", digest), nil
	}

	stated := b.GetMessageSignature().GetMessageDigest()
	hash, ok := messageHashes[stated.GetAlgorithm()]
	if !ok {
		return nil, fmt.Errorf("the bundle uses the unsupported digest %s", stated.GetAlgorithm())
	}
	digest, err := artifact.digest(hash)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(digest, stated.GetDigest()) {
		return nil, errOtherBytes
	}
	return sigstore.WithArtifactDigest(stated.GetAlgorithm().String(), digest), nil
}

func (b *signedBundle) signedWithKey() bool {
	return b.GetVerificationMaterial().GetPublicKey() != nil
}

// hintsAt reports whether the bundle names key the way that cosign does.
func (b *signedBundle) hintsAt(key publicKey) bool {
	return b.GetVerificationMaterial().GetPublicKey().GetHint() == key.hint()
}
