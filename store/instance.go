package store

import (
	"context"
	"crypto/ed25519"
	"time"

	"github.com/jackc/pgx/v5"
)

// LockInstance makes other processes that are starting up wait for the commit.
func (t *Tx) LockInstance(ctx context.Context) error {
	_, err := t.db.Exec(ctx, "SELECT FROM instance FOR UPDATE")
	return err
}

// RaiseSequenceFloor lifts the sequence of every list above all that were ever
// issued, even by a database that a backup has since replaced.
func (t *Tx) RaiseSequenceFloor(ctx context.Context) error {
	sequence, err := t.nextSequence(ctx)
	t.change("UPDATE instance SET sequence_floor = $1", sequence)
	return err
}

// ReleaseHold ends the hold after a restore, and reports whether there was one.
func (t *Tx) ReleaseHold(ctx context.Context) (bool, error) {
	tag, err := t.db.Exec(ctx, "UPDATE instance SET held = false WHERE held")
	if err != nil || tag.RowsAffected() == 0 {
		return false, err
	}
	return true, t.RaiseSequenceFloor(ctx) // every allowlist changes
}

// SigningKey is the public half of a key that signs lists.
type SigningKey struct {
	ID     string
	Public ed25519.PublicKey
	// Succession is the signed word of the key before, or empty for the first.
	Succession string
	ActiveFrom time.Time
}

const selectSigningKeys = "SELECT id, public_key, succession, active_from FROM signing_keys "

func scanSigningKey(row pgx.Row) (key SigningKey, err error) {
	err = row.Scan(&key.ID, (*[]byte)(&key.Public), &key.Succession, &key.ActiveFrom)
	return key, err
}

// SigningKeys returns the registry's keys, oldest first.
func (q Queries) SigningKeys(ctx context.Context) ([]SigningKey, error) {
	return collect(ctx, q, scanSigningKey, selectSigningKeys+"ORDER BY position")
}

// AddSigningKey records a key.
func (t *Tx) AddSigningKey(key SigningKey) {
	t.change("INSERT INTO signing_keys VALUES ($1, $2, $3, $4)", key.ID, []byte(key.Public), key.Succession, key.ActiveFrom)
}
