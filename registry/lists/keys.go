package lists

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust/signed"
)

// loadKeys reads the keys that sign lists. It creates the first for a new
// database, and starts a rotation if the file has gained one. Hosts pin the keys,
// so it refuses to go on without any that is, or will be, in use.
func (l *Lists) loadKeys(ctx context.Context) error {
	path := l.config.KeyFile
	return l.store.Write(ctx, func(tx *store.Tx) error {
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
		if l.keys, _, err = readKeys(path); err != nil {
			return fmt.Errorf("signing key %s: %w", path, err)
		}
		for _, needed := range known[activeKey(known, l.view.Now()):] {
			if _, held := l.keys.find(needed.ID); !held {
				return fmt.Errorf("%s is not this database's signing key, %s: all replicas must share one file, which --signing-key names", path, needed.ID)
			}
		}
		return l.recordNewKeys(tx, known)
	})
}

// recordNewKeys records the keys that follow the last known one in the file. It
// skips none, since after a restore from backup hosts may have pinned any of them.
func (l *Lists) recordNewKeys(tx *store.Tx, known []store.SigningKey) error {
	if len(known) == 0 {
		return l.recordKey(tx, l.keys[len(l.keys)-1], "", l.view.Now())
	}
	last := slices.IndexFunc(l.keys, func(key signed.Key) bool { return key.Public().KeyID == known[len(known)-1].ID })
	previous := l.keys[last]
	for _, key := range l.keys[last+1:] {
		if slices.ContainsFunc(known, func(k store.SigningKey) bool { return k.ID == key.Public().KeyID }) {
			continue // a retired key stays so, wherever it stands in the file
		}
		succession, err := previous.Endorse(key.Public())
		if err != nil {
			return err
		}
		if err := l.recordKey(tx, key, succession, l.view.Now().Add(l.config.KeyOverlap)); err != nil {
			return err
		}
		previous = key
	}
	return nil
}

func (l *Lists) recordKey(tx *store.Tx, key signed.Key, succession string, activeFrom time.Time) error {
	public := key.Public()
	stored := store.SigningKey{ID: public.KeyID, Succession: succession, ActiveFrom: activeFrom}
	stored.Public, _ = public.Key.(ed25519.PublicKey)
	tx.AddSigningKey(stored)
	return trail.Record(tx, l.view.Now(), access.Actor{Name: "start-up"}, trail.Act{Action: "key.added", Subject: stored.ID}, keyDetail{stored.ID, activeFrom})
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
func (l *Lists) signingKey(s *view.State, now time.Time) (signed.Key, error) {
	key, held := l.keys.find(s.Keys[activeKey(s.Keys, now)].ID)
	if !held {
		return key, failure.New(failure.Unavailable, "this replica lacks the current signing key, and must be restarted with the new key file")
	}
	return key, nil
}

// DerivedKeys returns, by the id of each signing key in this replica's file, a key for
// another purpose. Current has the ids of those that sign now or will, or else the newest.
func (l *Lists) DerivedKeys(purpose string) (held map[string][]byte, current []string) {
	held = map[string][]byte{}
	for _, key := range l.keys {
		held[key.Public().KeyID] = key.Derive(purpose)
	}
	known := l.view.SigningKeys()
	for _, key := range known[activeKey(known, l.view.Now()):] {
		if held[key.ID] != nil {
			current = append(current, key.ID)
		}
	}
	if current == nil {
		current = []string{l.keys[len(l.keys)-1].Public().KeyID}
	}
	return held, current
}

// PublicKeys returns the keys that hosts pin, with the chain that leads to them.
func (l *Lists) PublicKeys() (set signed.KeySet) {
	keys := l.view.SigningKeys()
	for i, key := range keys {
		if i >= activeKey(keys, l.view.Now().Add(-l.config.Lifetime)) {
			set.Keys = append(set.Keys, signed.PublicKey(key.Public))
		}
		if key.Succession != "" {
			set.Successions = append(set.Successions, key.Succession)
		}
	}
	return set
}

// keyDetail is what the audit trail keeps about a key.
type keyDetail struct {
	ID         string    `json:"id"`
	ActiveFrom time.Time `json:"active_from"`
}
