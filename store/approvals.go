package store

import (
	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/trust"
)

// AddApproval stores an approval of a server that the transaction has locked.
func (t *Tx) AddApproval(a trust.Approval, grant trust.Grant) {
	t.change(`
		INSERT INTO approvals (id, org, server_id, number, digest, terms, granted, approved_by, approved_at, note)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		a.ID, a.Org, a.ServerID, a.Number, a.Digest[:], jsonOf(&a.Terms), jsonOf(&grant), a.ApprovedBy, a.ApprovedAt, a.Note)
	t.touchServer(a.ServerID)
}

// touchServer makes replicas load a server again, with all that hangs on it.
func (t *Tx) touchServer(id string) {
	t.change("UPDATE servers SET changed = DEFAULT WHERE id = $1", id)
}

const consentColumns = "a.id, a.org, a.server_id, a.number, a.digest, a.terms, a.granted, a.approved_by, a.approved_at, a.note"

func scanConsent(row pgx.Row) (c trust.Consent, err error) {
	err = row.Scan(&c.ID, &c.Org, &c.ServerID, &c.Number, digestColumn{&c.Digest}, jsonOf(&c.Terms), jsonOf(&c.Grant),
		&c.ApprovedBy, &c.ApprovedAt, &c.Note)
	return c, err
}
