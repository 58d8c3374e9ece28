package verify

import (
	"crypto"
	"crypto/sha256"
	_ "crypto/sha512" // for bundles that state a SHA-384 or SHA-512 digest
	"encoding/hex"
	"fmt"
	"strings"
)

// DigestPrefix starts the text form of a SHA-256 digest.
const DigestPrefix = "sha256:"

// An Artifact is what a bundle should sign: a document, or only its SHA-256.
type Artifact struct {
	content []byte
	sha256  []byte       // set in place of content
	release *releaseFile // set in place of both
}

// Document returns the artifact made of exactly these bytes.
func Document(content []byte) Artifact {
	return Artifact{content: content}
}

// ParseDigest returns the artifact whose digest is written "sha256:HEX".
func ParseDigest(text string) (Artifact, error) {
	digits, ok := strings.CutPrefix(text, DigestPrefix)
	sum, err := hex.DecodeString(digits)
	if !ok || err != nil || len(sum) != sha256.Size {
		return Artifact{}, fmt.Errorf("%q is not %q followed by %d hex digits", text, DigestPrefix, 2*sha256.Size)
	}
	return Artifact{sha256: sum}, nil
}

func (a Artifact) digest(hash crypto.Hash) ([]byte, error) {
	if a.sha256 == nil {
		h := hash.New()
		h.Write(a.content)
		return h.Sum(nil), nil
	}
	if hash != crypto.SHA256 {
		return nil, fmt.Errorf("the bundle signs a %s digest, so it can be checked only against the file itself", hash)
	}
	return a.sha256, nil
}
