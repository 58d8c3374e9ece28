package sigstoretest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
)

// A Key is an ECDSA P-256 key pair, the kind that cosign generates.
type Key struct {
	private *ecdsa.PrivateKey
	der     []byte            // the public key, in PKIX form
	id      [sha256.Size]byte // the digest of der
}

// NewKey generates a key pair.
func NewKey() (*Key, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKIXPublicKey(private.Public())
	if err != nil {
		return nil, err
	}
	return &Key{private: private, der: der, id: sha256.Sum256(der)}, nil
}

// PublicPEM returns the content of the public key's file.
func (k *Key) PublicPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: k.der})
}

// PrivatePEM returns the content of the private key's file, in PKCS #8.
func (k *Key) PrivatePEM() []byte {
	der, err := x509.MarshalPKCS8PrivateKey(k.private)
	if err != nil {
		panic(err) // only for an unknown curve
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

// Fingerprint returns the name under which the key is recorded as a signer.
func (k *Key) Fingerprint() string {
	return "sha256:" + hex.EncodeToString(k.id[:])
}

func (k *Key) sign(message []byte) ([]byte, error) {
	digest := sha256.Sum256(message)
	return ecdsa.SignASN1(rand.Reader, k.private, digest[:])
}
