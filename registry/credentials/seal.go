package credentials

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// keyPurpose keeps the keys that encrypt apart from all else that a signing key gives.
const keyPurpose = "carded credentials v1"

// sealed is a secret encrypted with AES-256-GCM, once for each signing key that is or
// will be in use, by that key's id. Any one of those keys opens it, so replicas can be
// restarted with a new key one by one.
type sealed map[string][]byte

// binding is what a secret is for. It opens for nothing else, so whoever can write to
// the database cannot have it sent elsewhere.
type binding []string

// additionalData is unambiguous, since no id, name or address holds a NUL.
func (b binding) additionalData() []byte { return []byte(strings.Join(b, "\x00")) }

func newAEAD(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func seal[Secret any](keys Keys, secret Secret, to binding) ([]byte, error) {
	plain, err := json.Marshal(secret)
	if err != nil {
		return nil, err
	}
	held, current := keys.DerivedKeys(keyPurpose)
	copies := sealed{}
	for _, id := range current {
		aead, err := newAEAD(held[id])
		if err != nil {
			return nil, err
		}
		copies[id] = aead.Seal(nil, nil, plain, to.additionalData())
	}
	return json.Marshal(copies)
}

var errDamaged = errors.New("the stored credential does not decrypt: it was changed, or is another origin's; sign in again")

func unseal[Secret any](keys Keys, stored []byte, to binding) (secret Secret, err error) {
	var copies sealed
	if json.Unmarshal(stored, &copies) != nil || len(copies) == 0 {
		return secret, errDamaged
	}
	held, _ := keys.DerivedKeys(keyPurpose)
	for id, encrypted := range copies {
		aead, err := newAEAD(held[id])
		if err != nil {
			continue // the key is not held
		}
		plain, err := aead.Open(nil, nil, encrypted, to.additionalData())
		if err != nil || json.Unmarshal(plain, &secret) != nil {
			return secret, errDamaged
		}
		return secret, nil
	}
	return secret, fmt.Errorf("the credential is encrypted with the signing key %s, which is missing from this replica's key file; restart with that key, or sign in again",
		strings.Join(slices.Sorted(maps.Keys(copies)), " or "))
}

// lacksKey reports whether a secret has no copy for a key that is or will be in use.
func lacksKey(keys Keys, stored []byte) bool {
	var copies sealed
	_ = json.Unmarshal(stored, &copies) // one that is damaged has no copy at all
	_, current := keys.DerivedKeys(keyPurpose)
	return slices.ContainsFunc(current, func(id string) bool { return copies[id] == nil })
}
