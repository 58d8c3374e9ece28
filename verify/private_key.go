package verify

import (
	"context"
	"crypto"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"
)

// A PrivateKey is a publisher's long-lived ECDSA, RSA or Ed25519 key.
type PrivateKey struct{ pair *keypair }

// ParsePrivateKey reads a PEM key: PKCS #8, SEC 1, PKCS #1, or one that cosign
// generated. It calls password only if the key is encrypted.
func ParsePrivateKey(data []byte, password func() ([]byte, error)) (*PrivateKey, error) {
	// OpenSSL may put a block of curve parameters first.
	block, rest := pem.Decode(toUTF8(data))
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New("not a PEM private key")
	}
	var unlocking bool
	parsed, err := cryptoutils.UnmarshalPEMToPrivateKey(pem.EncodeToMemory(block), func(bool) ([]byte, error) {
		secret, err := password()
		unlocking = err == nil
		if secret == nil {
			secret = []byte{} // nil would skip the decryption
		}
		return secret, err
	})
	switch {
	case err != nil && unlocking:
		return nil, fmt.Errorf("the password is wrong, or the key is damaged (%w)", err)
	case err != nil:
		return nil, err
	}
	signer, ok := parsed.(crypto.Signer)
	if !ok {
		return nil, errors.New("not a key that can sign")
	}
	pair, err := newKeypair(signer)
	if err != nil {
		return nil, err
	}
	return &PrivateKey{pair: pair}, nil
}

// keypair is sigstore-go's Keypair for a key that we did not generate.
type keypair struct {
	private   crypto.Signer
	public    publicKey
	algorithm signature.AlgorithmDetails
}

func newKeypair(private crypto.Signer) (*keypair, error) {
	// A log sees only the document's digest, so Ed25519 too must sign that.
	algorithm, err := signature.GetDefaultAlgorithmDetails(private.Public(), options.WithED25519ph())
	if err != nil {
		return nil, err
	}
	public, err := newPublicKey(private.Public())
	if err != nil {
		return nil, err
	}
	return &keypair{private: private, public: public, algorithm: algorithm}, nil
}

func (k *keypair) GetHashAlgorithm() protocommon.HashAlgorithm { return k.algorithm.GetProtoHashType() }

func (k *keypair) GetSigningAlgorithm() protocommon.PublicKeyDetails {
	return k.algorithm.GetSignatureAlgorithm()
}

func (k *keypair) GetHint() []byte { return []byte(k.public.hint()) }

// GetKeyAlgorithm is only for a certificate authority, which never sees this key.
func (k *keypair) GetKeyAlgorithm() string { return "" }

func (k *keypair) GetPublicKey() crypto.PublicKey { return k.private.Public() }

func (k *keypair) GetPublicKeyPem() (string, error) {
	text, err := cryptoutils.MarshalPublicKeyToPEM(k.private.Public())
	return string(text), err
}

func (k *keypair) SignData(_ context.Context, data []byte) (sig, digest []byte, err error) {
	hash := k.algorithm.GetHashType()
	digest, err = Document(data).digest(hash)
	if err != nil {
		return nil, nil, err
	}
	sig, err = k.private.Sign(rand.Reader, digest, hash)
	return sig, digest, err
}
