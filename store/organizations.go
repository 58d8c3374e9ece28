package store

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/jackc/pgx/v5"
)

// Organization is an organisation with the text of its current policy.
type Organization struct {
	Name          string
	CreatedAt     time.Time
	PolicyVersion int
	PolicyText    []byte
	// Sequence is the time, in milliseconds, of the last change of policy.
	Sequence int64
	// HasBasePath means that a secret path, known by BaseKeyHash, needs no token.
	HasBasePath bool
	BaseKeyHash [sha256.Size]byte
}

const selectOrganizations = `
	SELECT o.name, o.created_at, o.policy_version, p.text, o.sequence, o.base_key_hash
	FROM organizations o LEFT JOIN policies p ON p.org = o.name AND p.version = o.policy_version `

func scanOrganization(row pgx.Row) (o Organization, err error) {
	var hash []byte
	err = row.Scan(&o.Name, &o.CreatedAt, &o.PolicyVersion, &o.PolicyText, &o.Sequence, &hash)
	o.HasBasePath = copy(o.BaseKeyHash[:], hash) > 0
	return o, err
}

// AddOrganization creates an organisation, and reports false if the name is taken.
func (t *Tx) AddOrganization(ctx context.Context, name string, at time.Time) (bool, error) {
	t.announce = true
	tag, err := t.db.Exec(ctx, "INSERT INTO organizations (name, created_at) VALUES ($1, $2) ON CONFLICT DO NOTHING", name, at)
	return tag.RowsAffected() > 0, err
}

// SetBaseKey replaces the hash of an organisation's base path, or with nil removes it.
func (t *Tx) SetBaseKey(org string, hash []byte) {
	t.change("UPDATE organizations SET base_key_hash = $2 WHERE name = $1", org, hash)
}
