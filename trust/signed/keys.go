package signed

import (
	"crypto"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"slices"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
)

// KeySet is a JSON Web Key Set that also shows how its keys came to be.
type KeySet struct {
	// Keys are those that sign now, did so within a list's lifetime, or soon will.
	Keys []jose.JSONWebKey `json:"keys"`
	// Successions are, oldest first, each key's signed word on the next one.
	Successions []string `json:"successions,omitempty"`
}

// succession is the payload with which a key names the one that takes over.
type succession struct {
	Key jose.JSONWebKey `json:"key"`
}

const successionType = "carded-succession+jwt"

// PublicKey returns a public key as hosts see it. Its id is its RFC 7638 thumbprint.
func PublicKey(public ed25519.PublicKey) jose.JSONWebKey {
	key := jose.JSONWebKey{Key: public, Algorithm: string(jose.EdDSA), Use: "sig"}
	key.KeyID = thumbprint(key)
	return key
}

// thumbprint is empty for whatever is not a public Ed25519 key.
func thumbprint(key jose.JSONWebKey) string {
	if public, ok := key.Key.(ed25519.PublicKey); !ok || len(public) != ed25519.PublicKeySize {
		return ""
	}
	sum, _ := key.Thumbprint(crypto.SHA256) // it cannot fail for such a key
	return base64.RawURLEncoding.EncodeToString(sum)
}

// Derive returns a 256-bit key for another purpose than signing. It tells nothing of the
// signing key, nor of the key for any other purpose.
func (k Key) Derive(purpose string) []byte {
	private, _ := k.private.Key.(ed25519.PrivateKey)
	derived, _ := hkdf.Key(sha256.New, private.Seed(), nil, purpose, sha256.Size) // only a longer key can fail
	return derived
}

// Endorse returns the key's signed word that another takes over from it.
func (k Key) Endorse(next jose.JSONWebKey) (string, error) {
	payload, err := json.Marshal(succession{next})
	if err != nil {
		return "", err
	}
	return k.sign(payload, (&jose.SignerOptions{EmbedJWK: true}).WithType(successionType))
}

// Follow returns the keys that a host may trust, oldest first: those whose ids
// it pinned, and those that they name as their successors.
func (set KeySet) Follow(pinned []string) []jose.JSONWebKey {
	var trusted []jose.JSONWebKey
	pinned = slices.Clone(pinned)
	believe := func(key jose.JSONWebKey) bool {
		// The id is worked out here, since anyone can write any id on a key.
		key.KeyID = thumbprint(key)
		if key.KeyID == "" || !slices.Contains(pinned, key.KeyID) {
			return false
		}
		if !slices.ContainsFunc(trusted, func(k jose.JSONWebKey) bool { return k.KeyID == key.KeyID }) {
			trusted = append(trusted, key)
		}
		return true
	}
	for _, compact := range set.Successions {
		jws, err := jose.ParseSignedCompact(compact, []jose.SignatureAlgorithm{jose.EdDSA})
		if err != nil {
			continue
		}
		header := jws.Signatures[0].Protected
		if header.JSONWebKey == nil || header.ExtraHeaders[jose.HeaderType] != successionType || !believe(*header.JSONWebKey) {
			continue
		}
		var next succession
		if payload, err := jws.Verify(header.JSONWebKey); err == nil && json.Unmarshal(payload, &next) == nil {
			pinned = append(pinned, thumbprint(next.Key))
			believe(next.Key)
		}
	}
	for _, key := range set.Keys {
		believe(key)
	}
	return trusted
}
