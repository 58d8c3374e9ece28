// Package ids makes the registry's ids and secrets.
package ids

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// length is 100 bits in base 32.
const length = 20

// Session starts a session's id. In all else a session is an ordinary token.
const Session = "ses"

// New returns a random id that starts with a prefix.
func New(prefix string) string { return join(prefix, rand.Text()) }

// Of returns an id that is the same whenever the content is.
func Of(prefix string, content []byte) string {
	sum := sha256.Sum256(content)
	return join(prefix, base32.StdEncoding.EncodeToString(sum[:]))
}

func join(prefix, digits string) string { return prefix + "_" + strings.ToLower(digits[:length]) }

// Is reports whether text has the form of an id. That keeps what could be none,
// such as text with a NUL, from the database.
func Is(prefix, text string) bool {
	digits, ok := strings.CutPrefix(text, prefix+"_")
	return ok && len(digits) == length && strings.Trim(digits, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// NewSecret returns the secret of a new token.
func NewSecret() string { return v1.NewSecret() }

// IsSecret reports whether text has the form that [NewSecret] gives.
func IsSecret(text string) bool {
	return strings.HasPrefix(text, v1.SecretPrefix) && len(text) == len(NewSecret())
}

// SecretHash is all that is stored of a secret.
type SecretHash = [sha256.Size]byte

// HashSecret needs no slow hash, because a secret has 256 random bits.
func HashSecret(secret string) SecretHash { return sha256.Sum256([]byte(secret)) }
