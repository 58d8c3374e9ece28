package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// AddRuling stores a ruling on a server that the transaction has locked.
func (t *Tx) AddRuling(a trust.Ruling, coverage trust.Coverage) {
	t.change(`
		INSERT INTO approvals (id, org, server_id, number, digest, outcome, terms, granted, approved_by, approved_at, note, release)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		a.ID, a.Org, a.ServerID, a.Number, a.Digest[:], a.Outcome, jsonOf(&a.Terms), jsonOf(&coverage), a.By, a.At, a.Note, a.Release)
	t.forgetAsked(a.Org, a.ServerID)
	t.touchServer(a.ServerID)
}

// touchServer makes replicas load a server again, with all that hangs on it.
func (t *Tx) touchServer(id string) {
	t.change("UPDATE servers SET sequence = next_sequence(sequence) WHERE id = $1", id)
}

const rulingColumns = "a.id, a.org, a.server_id, a.number, a.digest, a.outcome, a.terms, a.approved_by, a.approved_at, a.note, a.release"

func rulingTargets(a *trust.Ruling) []any {
	return []any{&a.ID, &a.Org, &a.ServerID, &a.Number, digestColumn{&a.Digest}, &a.Outcome, jsonOf(&a.Terms), &a.By, &a.At, &a.Note, &a.Release}
}

// RulingFilter selects a page of an organisation's approvals, newest first.
type RulingFilter struct {
	Org, ServerID string
	// At leaves out what was recorded later. Before is the id to go on from.
	At     time.Time
	Before string
	// Binding leaves out rejections and retirements, which replace no approval.
	Binding bool
	Limit   int
}

// Rulings returns a page of approvals, withdrawals and rejections.
func (q Queries) Rulings(ctx context.Context, f RulingFilter) ([]trust.Ruling, error) {
	return collect(ctx, q, func(row pgx.Row) (a trust.Ruling, err error) {
		err = row.Scan(rulingTargets(&a)...)
		return a, err
	}, `
		SELECT `+rulingColumns+` FROM approvals a
		WHERE org = $1 AND ($2 = '' OR server_id = $2) AND approved_at <= coalesce($3, approved_at) AND NOT ($4 AND outcome IN ('rejected', 'retired'))
			AND ($5 = '' OR position < (SELECT position FROM approvals WHERE id = $5 AND org = $1))
		ORDER BY position DESC LIMIT $6`,
		planEachTime, f.Org, f.ServerID, orNull(f.At), f.Binding, f.Before, f.Limit)
}

// keptInReview is how many rejections, and how many withdrawals, a review looks back on.
const keptInReview = 20

// LatestRulings returns, by server and oldest first, an organisation's last two
// approvals and its latest rulings of the other kinds, each with its coverage.
func (q Queries) LatestRulings(ctx context.Context, org string, serverIDs []string) (map[string][]trust.Baseline, error) {
	all, err := collect(ctx, q, func(row pgx.Row) (b trust.Baseline, err error) {
		err = row.Scan(append(rulingTargets(&b.Ruling), jsonOf(&b.Coverage))...)
		return b, err
	}, `
		SELECT `+rulingColumns+`, a.granted FROM (
			SELECT *, row_number() OVER (PARTITION BY server_id, outcome, release ORDER BY position DESC) AS age
			FROM approvals WHERE server_id = ANY($2) AND org = $1
		) a WHERE age <= CASE outcome WHEN 'approved' THEN 2 ELSE $3 END ORDER BY position`, planEachTime, org, serverIDs, keptInReview)
	byServer := map[string][]trust.Baseline{}
	for _, ruling := range all {
		byServer[ruling.ServerID] = append(byServer[ruling.ServerID], ruling)
	}
	return byServer, err
}

// attachRulings gives servers their baselines, not yet compared, and rejections.
// The condition selects the same servers, as s.
func (q Queries) attachRulings(ctx context.Context, servers []*trust.Server, condition string, args ...any) error {
	if len(servers) == 0 {
		return nil
	}
	// For each server and organisation: the last rejection, the last retirement of each
	// release, and the last other ruling.
	rows, err := q.db.Query(ctx, `
		SELECT `+rulingColumns+`, a.granted, (SELECT min(seen_at) FROM growths WHERE approval_id = a.id)
		FROM (
			SELECT DISTINCT ON (a.server_id, a.org, a.outcome = 'rejected', a.release) a.*
			FROM servers s JOIN approvals a ON a.server_id = s.id WHERE `+condition+`
			ORDER BY a.server_id, a.org, a.outcome = 'rejected', a.release, a.position DESC
		) a ORDER BY a.position`, args...)
	if err != nil {
		return err
	}
	byID := make(map[string]*trust.Server, len(servers))
	for _, server := range servers {
		server.Baselines, server.Rejections = nil, nil
		byID[server.ID] = server
	}
	var record trust.Baseline
	_, err = pgx.ForEachRow(rows, append(rulingTargets(&record.Ruling), jsonOf(&record.Coverage), nullableTime{&record.GrownAt}), func() error {
		byID[record.ServerID].AddRuling(record)
		record = trust.Baseline{} // or the next row would be decoded into this one's lists
		return nil
	})
	return err
}

// AttachRulings gives servers that the transaction has locked their baselines,
// not yet compared, and their rejections.
func (t *Tx) AttachRulings(ctx context.Context, servers ...*trust.Server) error {
	ids := make([]string, len(servers))
	for i, server := range servers {
		ids[i] = server.ID
	}
	return t.attachRulings(ctx, servers, "s.id = ANY($1)", ids)
}

// NoteGrowth records the expanding changes since an approval, by their hashes,
// and reports whether any of them is new.
func (t *Tx) NoteGrowth(ctx context.Context, approvalID string, changes []card.Fingerprint, at time.Time) (bool, error) {
	tag, err := t.db.Exec(ctx, "INSERT INTO growths SELECT $1, unnest($2::bytea[]), $3 ON CONFLICT DO NOTHING", approvalID, asBytes(changes), at)
	return tag.RowsAffected() > 0, err
}

// NoteInvalidSignature records that a version's signature was invalid since an
// approval, and reports whether that is new.
func (t *Tx) NoteInvalidSignature(ctx context.Context, approvalID string, digest card.Fingerprint) (bool, error) {
	tag, err := t.db.Exec(ctx, "INSERT INTO invalid_signatures VALUES ($1, $2) ON CONFLICT DO NOTHING", approvalID, digest[:])
	return tag.RowsAffected() > 0, err
}

func asBytes(fingerprints []card.Fingerprint) [][]byte {
	all := make([][]byte, len(fingerprints))
	for i := range fingerprints {
		all[i] = fingerprints[i][:]
	}
	return all
}
