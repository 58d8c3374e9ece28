package registry

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// keyring holds the private keys in a replica's key file, oldest first.
type keyring []trust.Key

func (ring keyring) find(id string) (trust.Key, bool) {
	for _, key := range ring {
		if key.Public().KeyID == id {
			return key, true
		}
	}
	return trust.Key{}, false
}

// loadKeys reads the keys that sign lists. It creates the first for a new
// database, and starts a rotation if the file has gained one. Hosts pin the keys,
// so it refuses to go on without any that is, or will be, in use.
func (r *Registry) loadKeys(ctx context.Context) error {
	path := r.config.KeyFile
	return r.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.LockInstance(ctx); err != nil {
			return err
		}
		known, err := tx.SigningKeys(ctx)
		if err != nil {
			return err
		}
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			if len(known) > 0 {
				return fmt.Errorf("this database has a signing key, and %s does not hold it: pass the registry's key with --signing-key", path)
			}
			if _, err := appendKey(path, nil); err != nil {
				return fmt.Errorf("create the signing key: %w", err)
			}
		}
		if r.keys, _, err = readKeys(path); err != nil {
			return fmt.Errorf("signing key %s: %w", path, err)
		}
		for _, needed := range known[activeKey(known, r.now()):] {
			if _, held := r.keys.find(needed.ID); !held {
				return fmt.Errorf("%s is not this database's signing key, %s: all replicas must share one file, which --signing-key names", path, needed.ID)
			}
		}
		return r.recordNewKeys(tx, known)
	})
}

// recordNewKeys records the keys that follow the last known one in the file. It
// skips none, since after a restore from backup hosts may have pinned any of them.
func (r *Registry) recordNewKeys(tx *store.Tx, known []store.SigningKey) error {
	if len(known) == 0 {
		return r.recordKey(tx, r.keys[len(r.keys)-1], "", r.now())
	}
	last := slices.IndexFunc(r.keys, func(key trust.Key) bool { return key.Public().KeyID == known[len(known)-1].ID })
	previous := r.keys[last]
	for _, key := range r.keys[last+1:] {
		if slices.ContainsFunc(known, func(k store.SigningKey) bool { return k.ID == key.Public().KeyID }) {
			continue // a retired key stays so, wherever it stands in the file
		}
		succession, err := previous.Endorse(key.Public())
		if err != nil {
			return err
		}
		if err := r.recordKey(tx, key, succession, r.now().Add(r.config.KeyOverlap)); err != nil {
			return err
		}
		previous = key
	}
	return nil
}

func (r *Registry) recordKey(tx *store.Tx, key trust.Key, succession string, activeFrom time.Time) error {
	public := key.Public()
	stored := store.SigningKey{ID: public.KeyID, Succession: succession, ActiveFrom: activeFrom}
	stored.Public, _ = public.Key.(ed25519.PublicKey)
	tx.AddSigningKey(stored)
	return record(r, tx, Actor{Name: "start-up"}, act{action: "key.added", subject: stored.ID}, stored)
}

// activeKey returns the index of the key that signs at a time.
func activeKey(keys []store.SigningKey, at time.Time) (active int) {
	for i, key := range keys {
		if !key.ActiveFrom.After(at) {
			active = i
		}
	}
	return active
}

// signingKey returns the key that signs now.
func (r *Registry) signingKey(s *state, now time.Time) (trust.Key, error) {
	key, held := r.keys.find(s.keys[activeKey(s.keys, now)].ID)
	if !held {
		return key, errorf(Unavailable, "this replica lacks the current signing key, and must be restarted with the new key file")
	}
	return key, nil
}

// PublicKeys returns the keys that hosts pin, with the chain that leads to them.
func (r *Registry) PublicKeys() (set trust.KeySet) {
	keys := r.view.signingKeys()
	for i, key := range keys {
		if i >= activeKey(keys, r.now().Add(-r.config.ListLifetime)) {
			set.Keys = append(set.Keys, trust.PublicKey(key.Public))
		}
		if key.Succession != "" {
			set.Successions = append(set.Successions, key.Succession)
		}
	}
	return set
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
		ring = append(ring, trust.NewKey(private))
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
	return trust.PublicKey(public).KeyID, textfile.Write(path, slices.Concat(earlier, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), 0o600)
}
