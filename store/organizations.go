package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Organization is an organisation with the text of its current policy.
type Organization struct {
	Name          string    `json:"name"`
	CreatedAt     time.Time `json:"created_at"`
	PolicyVersion int       `json:"policy_version"`
	PolicyText    []byte    `json:"-"`
}

const selectOrganizations = `
	SELECT o.name, o.created_at, o.policy_version, p.text
	FROM organizations o LEFT JOIN policies p ON p.org = o.name AND p.version = o.policy_version `

func scanOrganization(row pgx.Row) (o Organization, err error) {
	err = row.Scan(&o.Name, &o.CreatedAt, &o.PolicyVersion, &o.PolicyText)
	return o, err
}

// AddOrganization creates an organisation, and reports false if the name is taken.
func (t *Tx) AddOrganization(ctx context.Context, o Organization) (bool, error) {
	t.announce = true
	tag, err := t.db.Exec(ctx, "INSERT INTO organizations (name, created_at) VALUES ($1, $2) ON CONFLICT DO NOTHING", o.Name, o.CreatedAt)
	return tag.RowsAffected() > 0, err
}
