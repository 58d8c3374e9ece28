package lists

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust/signed"
)

// keyring holds the private keys in a replica's key file, oldest first.
type keyring []signed.Key

func (ring keyring) find(id string) (signed.Key, bool) {
	for _, key := range ring {
		if key.Public().KeyID == id {
			return key, true
		}
	}
	return signed.Key{}, false
}

// AddKey appends a new key to a key file, and returns its id. The next replica to
// start with that file begins the rotation.
func AddKey(path string) (id string, err error) {
	_, text, err := readKeys(path)
	if err != nil {
		return "", err
	}
	return appendKey(path, append(bytes.TrimSpace(text), '\n'))
}

const maxKeyFileBytes = 64 << 10

func readKeys(path string) (ring keyring, text []byte, err error) {
	if text, err = textfile.Read(path, maxKeyFileBytes); err != nil {
		return nil, nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		private, ok := parsed.(ed25519.PrivateKey)
		if !ok {
			return nil, nil, errNotAKey
		}
		ring = append(ring, signed.NewKey(private))
	}
	if len(ring) == 0 {
		return nil, nil, errNotAKey
	}
	return ring, text, nil
}

var errNotAKey = errors.New("want an Ed25519 private key in PEM, as `openssl genpkey -algorithm ed25519` writes it")

// appendKey writes a file of the earlier keys and a new one, whole or not at all,
// readable by its owner alone.
func appendKey(path string, earlier []byte) (id string, err error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return signed.PublicKey(public).KeyID, textfile.Write(path, slices.Concat(earlier, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), 0o600)
}
