package mcpwire

import (
	"crypto/sha256"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// union holds the distinct entries of all walks, in the order in which they were first seen.
type union struct {
	spec    card.ListSpec
	entries []jsontext.Value
	size    int
	held    map[card.Fingerprint]bool
	// known spares an entry that comes again a second parse.
	known map[[sha256.Size]byte]identity
}

func newUnion(spec card.ListSpec) *union {
	return &union{spec: spec, held: map[card.Fingerprint]bool{}, known: map[[sha256.Size]byte]identity{}}
}

func (u *union) addAll(entries []jsontext.Value) error {
	for _, entry := range entries {
		if _, err := u.add(entry); err != nil {
			return err
		}
	}
	return nil
}

type identity struct {
	name        string
	fingerprint card.Fingerprint
}

func (u *union) add(entry jsontext.Value) (identity, error) {
	hash := sha256.Sum256(entry)
	id, known := u.known[hash]
	if !known {
		id = u.identify(entry, hash)
	}
	if u.held[id.fingerprint] {
		return id, nil
	}
	u.size += len(entry)
	switch {
	case len(u.entries) == card.MaxEntries:
		return id, &UnreadableError{errTooManyEntries}
	case u.size > maxListBytes:
		return id, &UnreadableError{errTooManyBytes}
	}
	u.entries, u.held[id.fingerprint], u.known[hash] = append(u.entries, entry), true, id
	return id, nil
}

// identify goes by an entry's bytes where it has no fact.
func (u *union) identify(entry jsontext.Value, hash [sha256.Size]byte) identity {
	if u.spec.Method != resourceList.Method {
		if fact, err := card.ReadEntry(u.spec.Kind, entry); err == nil {
			return identity{fact.Key, fact.ID()}
		}
	}
	return identity{string(hash[:]), hash}
}
