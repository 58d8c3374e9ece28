package backup

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/internal/textfile"
)

const maxKeyFileBytes = 64 << 10

type key struct {
	block  *pem.Block
	public ed25519.PublicKey
}

// A keyring is the keys of one file, oldest first. It is never empty.
type keyring []key

var errNoKeys = errors.New("want Ed25519 private keys in PEM")

func parseKeys(text []byte) (ring keyring, err error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		secret, ok := parsed.(ed25519.PrivateKey)
		if !ok {
			return nil, errNoKeys
		}
		public, _ := secret.Public().(ed25519.PublicKey)
		ring = append(ring, key{block, public})
	}
	if len(ring) == 0 {
		return nil, errNoKeys
	}
	return ring, nil
}

func readKeyFile(path string) (keyring, error) {
	text, err := textfile.Read(path, maxKeyFileBytes)
	if err != nil {
		return nil, err
	}
	ring, err := parseKeys(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return ring, nil
}

func (ring keyring) encode() (text []byte) {
	for _, k := range ring {
		text = append(text, pem.EncodeToMemory(k.block)...)
	}
	return text
}

func (ring keyring) index(public ed25519.PublicKey) int {
	return slices.IndexFunc(ring, func(k key) bool { return k.public.Equal(public) })
}

func (ring keyring) newest() ed25519.PublicKey { return ring[len(ring)-1].public }

func (ring keyring) holdsAll(other keyring) bool {
	return !slices.ContainsFunc(other, func(k key) bool { return ring.index(k.public) < 0 })
}

// continuedBy adds the keys that follow ring's newest in another. Hosts may have
// moved on to those, and then believe no earlier one.
func (ring keyring) continuedBy(other keyring) keyring {
	if i := other.index(ring.newest()); i >= 0 {
		return slices.Concat(ring, other[i+1:])
	}
	return ring
}
