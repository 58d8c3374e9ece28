package store

import (
	"context"
	"crypto/ed25519"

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

// SigningKeys returns the public halves of the registry's keys, oldest first.
func (q Queries) SigningKeys(ctx context.Context) ([]ed25519.PublicKey, error) {
	return collect(ctx, q, func(row pgx.Row) (key ed25519.PublicKey, err error) {
		err = row.Scan((*[]byte)(&key))
		return key, err
	}, "SELECT public_key FROM signing_keys ORDER BY created_at")
}

// AddSigningKey records the public half of a key.
func (t *Tx) AddSigningKey(id string, key ed25519.PublicKey) {
	t.change("INSERT INTO signing_keys (id, public_key) VALUES ($1, $2)", id, []byte(key))
}
