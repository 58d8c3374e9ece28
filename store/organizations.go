package store

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/jackc/pgx/v5"
)

// Organization is an organisation with the text of its current policy.
type Organization struct {
	Name          string    `json:"name"`
	CreatedAt     time.Time `json:"created_at"`
	PolicyVersion int       `json:"policy_version"`
	PolicyText    []byte    `json:"-"`
	// Sequence is the time, in milliseconds, of the last change of policy.
	Sequence int64 `json:"-"`
	// HasBasePath means that a secret path, known by BaseKeyHash, needs no token.
	HasBasePath bool              `json:"has_base_path"`
	BaseKeyHash [sha256.Size]byte `json:"-"`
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
func (t *Tx) AddOrganization(ctx context.Context, o Organization) (bool, error) {
	t.announce = true
	tag, err := t.db.Exec(ctx, "INSERT INTO organizations (name, created_at) VALUES ($1, $2) ON CONFLICT DO NOTHING", o.Name, o.CreatedAt)
	return tag.RowsAffected() > 0, err
}

// SetBaseKey replaces the hash of an organisation's base path, or with nil removes it.
func (t *Tx) SetBaseKey(org string, hash []byte) {
	t.change("UPDATE organizations SET base_key_hash = $2 WHERE name = $1", org, hash)
}

// PolicyVersion is one version of an organisation's policy, as it was written.
type PolicyVersion struct {
	// Version counts from 1. Version 0 is the default, which nobody wrote.
	Version   int       `json:"version"`
	Text      string    `json:"text"`
	ChangedBy string    `json:"changed_by,omitempty"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
	Note      string    `json:"note,omitempty"`
}

// AddPolicy stores a policy as the organisation's next version, and returns its number.
func (t *Tx) AddPolicy(ctx context.Context, org string, p PolicyVersion) (version int, err error) {
	err = t.db.QueryRow(ctx, "UPDATE organizations SET policy_version = policy_version + 1, sequence = next_sequence(sequence) WHERE name = $1 RETURNING policy_version", org).Scan(&version)
	t.change("INSERT INTO policies VALUES ($1, $2, $3, $4, $5, $6)", org, version, []byte(p.Text), p.ChangedBy, p.ChangedAt, p.Note)
	return version, err
}

// HoldPolicy returns the number of an organisation's policy, and keeps it from
// changing until the commit.
func (t *Tx) HoldPolicy(ctx context.Context, org string) (version int, err error) {
	err = t.db.QueryRow(ctx, "SELECT policy_version FROM organizations WHERE name = $1 FOR SHARE", org).Scan(&version)
	return version, err
}

// Policies returns an organisation's policies below a version, newest first.
func (q Queries) Policies(ctx context.Context, org string, below, limit int) ([]PolicyVersion, error) {
	return collect(ctx, q, func(row pgx.Row) (p PolicyVersion, err error) {
		var text []byte
		err = row.Scan(&p.Version, &text, &p.ChangedBy, &p.ChangedAt, &p.Note)
		p.Text = string(text)
		return p, err
	}, "SELECT version, text, changed_by, changed_at, note FROM policies WHERE org = $1 AND version < $2 ORDER BY version DESC LIMIT $3", org, below, limit)
}
