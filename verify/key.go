package verify

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"
)

// A publicKey is a configured key. It has a verifier for each kind of bundle,
// because Ed25519 signs messages prehashed and envelopes as they are.
type publicKey struct {
	digest   [sha256.Size]byte // of the PKIX DER form
	message  signature.Verifier
	envelope signature.Verifier
}

func parseKey(data []byte) (publicKey, error) {
	if _, rest := pem.Decode(data); len(rest) < len(data) && bytes.Contains(rest, []byte("-----BEGIN")) {
		return publicKey{}, errors.New("more than one PEM block; give each key a file of its own")
	}
	key, err := cryptoutils.UnmarshalPEMToPublicKey(data)
	if err != nil {
		return publicKey{}, fmt.Errorf("not a PEM public key: %w", err)
	}
	return newPublicKey(key)
}

func newPublicKey(key crypto.PublicKey) (publicKey, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return publicKey{}, err
	}
	message, err := signature.LoadDefaultVerifier(key, options.WithED25519ph())
	if err != nil {
		return publicKey{}, err
	}
	envelope, err := signature.LoadDefaultVerifier(key)
	if err != nil {
		return publicKey{}, err
	}
	return publicKey{digest: sha256.Sum256(der), message: message, envelope: envelope}, nil
}

func (k *publicKey) fingerprint() string {
	return DigestPrefix + hex.EncodeToString(k.digest[:])
}

// hint is how cosign names the key in a bundle.
func (k *publicKey) hint() string {
	return base64.StdEncoding.EncodeToString(k.digest[:])
}

// materialFor offers this key and no other, whatever b hints at, so the key that
// is recorded is the key that verified.
func (k *publicKey) materialFor(b *signedBundle) root.TrustedMaterial {
	verifier := k.message
	if b.GetDsseEnvelope() != nil {
		verifier = k.envelope
	}
	return root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
		return root.NewExpiringKey(verifier, time.Time{}, time.Time{}), nil
	})
}
