package card

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Fingerprint is the SHA-256 of canonical JSON. It identifies a fact or, as a
// digest, a whole surface.
type Fingerprint [sha256.Size]byte

// fingerprintPrefix names the format. Approvals and hosts keep fingerprints, so
// any change to what is hashed needs a new one.
const fingerprintPrefix = "v1:sha256:"

func fingerprintOf(v value) Fingerprint { return sha256.Sum256(v.canonical()) }

// IsZero reports whether f is unset.
func (f Fingerprint) IsZero() bool { return f == Fingerprint{} }

// Compare orders fingerprints by their bytes.
func (f Fingerprint) Compare(other Fingerprint) int { return bytes.Compare(f[:], other[:]) }

// Append appends the text form of f to out.
func (f Fingerprint) Append(out []byte) []byte {
	return hex.AppendEncode(append(out, fingerprintPrefix...), f[:])
}

func (f Fingerprint) String() string { return string(f.Append(nil)) }

// Short returns enough of f for a person to tell versions apart.
func (f Fingerprint) Short() string { return hex.EncodeToString(f[:6]) }

// MarshalText implements [encoding.TextMarshaler].
func (f Fingerprint) MarshalText() ([]byte, error) { return f.Append(nil), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *Fingerprint) UnmarshalText(text []byte) error {
	digits, ok := bytes.CutPrefix(text, []byte(fingerprintPrefix))
	if ok && len(digits) == hex.EncodedLen(len(f)) {
		if _, err := hex.Decode(f[:], digits); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s is not a digest: want %s and 64 hex digits", Quote(string(text)), fingerprintPrefix)
}
