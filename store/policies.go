package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// PolicyVersion is one version of an organisation's policy, as it was written.
type PolicyVersion struct {
	// Version counts from 1. Version 0 is the default, which nobody wrote.
	Version   int
	Text      string
	ChangedBy string
	ChangedAt time.Time
	Note      string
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
