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
		INSERT INTO approvals (id, org, server_id, number, digest, outcome, terms, granted, approved_by, approved_at, note, release, reason, sequence)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, `+nextRulingSequence+")",
		a.ID, a.Org, a.ServerID, a.Number, a.Digest[:], a.Outcome, jsonOf(&a.Terms), jsonOf(&coverage), a.By, a.At, a.Note, a.Release, a.Reason)
	t.forgetAsked(a.Org, a.ServerID)
}

// nextRulingSequence is for a ruling of the organisation $2 on the server $3.
const nextRulingSequence = `next_sequence(greatest(
	(SELECT sequence FROM servers WHERE id = $3), (SELECT max(sequence) FROM approvals WHERE server_id = $3 AND org = $2),
	(SELECT sequence FROM export_names WHERE server_id = $3 AND org = $2)))`

// CarryRuling stores an approval again, with a new id, version and coverage. Its giver, time,
// terms and note are copied, and so is what has been announced since it was given.
func (t *Tx) CarryRuling(fromID string, a trust.Ruling, coverage trust.Coverage) {
	t.change(`
		INSERT INTO approvals (id, org, server_id, number, digest, granted, carried_at, outcome, terms, approved_by, approved_at, note, sequence)
		SELECT $1, $2, $3, $4, $5, $6, $7, outcome, terms, approved_by, approved_at, note, `+nextRulingSequence+` FROM approvals WHERE id = $8`,
		a.ID, a.Org, a.ServerID, a.Number, a.Digest[:], jsonOf(&coverage), a.CarriedAt, fromID)
	t.batch.Queue("INSERT INTO growths SELECT $1, change, seen_at FROM growths WHERE approval_id = $2", a.ID, fromID)
	t.batch.Queue("INSERT INTO invalid_signatures SELECT $1, digest FROM invalid_signatures WHERE approval_id = $2", a.ID, fromID)
}

const rulingColumns = "a.id, a.org, a.server_id, a.number, a.digest, a.outcome, a.terms, a.approved_by, a.approved_at, a.note, a.release, a.reason, a.carried_at"

func rulingTargets(a *trust.Ruling) []any {
	return []any{&a.ID, &a.Org, &a.ServerID, &a.Number, digestColumn{&a.Digest}, &a.Outcome, jsonOf(&a.Terms), &a.By, &a.At, &a.Note, &a.Release, &a.Reason, nullableTime{&a.CarriedAt}}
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
		WHERE org = $1 AND ($2 = '' OR server_id = $2) AND ($3::timestamptz IS NULL OR coalesce(carried_at, approved_at) <= $3)
			AND NOT ($4 AND outcome IN ('rejected', 'retired'))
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

// countingRulings returns, by server and oldest first, the rulings that still count for the
// servers and organisations that a query selects: the last rejection, the last retirement
// of each release, and the last other ruling. The baselines are not yet compared.
func (q Queries) countingRulings(ctx context.Context, pairs string, args ...any) (map[string][]trust.Baseline, error) {
	rows, err := q.db.Query(ctx, `
		SELECT `+rulingColumns+`, greatest(a.sequence, n.sequence), a.granted, (SELECT min(seen_at) FROM growths WHERE approval_id = a.id), coalesce(n.name, '')
		FROM (
			SELECT DISTINCT ON (a.server_id, a.org, a.outcome = 'rejected', a.release) a.*
			FROM approvals a WHERE (a.server_id, a.org) IN (`+pairs+`)
			ORDER BY a.server_id, a.org, a.outcome = 'rejected', a.release, a.position DESC
		) a LEFT JOIN export_names n USING (server_id, org) ORDER BY a.server_id, a.position`, args...)
	if err != nil {
		return nil, err
	}
	byServer := map[string][]trust.Baseline{}
	var record trust.Baseline
	var granted []byte
	// Organisations mostly approve a server alike, and then share what they cover.
	decoded := map[string]trust.Coverage{}
	_, err = pgx.ForEachRow(rows, append(rulingTargets(&record.Ruling), &record.Sequence, &granted, nullableTime{&record.GrownAt}, &record.ExportName), func() (err error) {
		if byServer[record.ServerID] == nil {
			clear(decoded)
		}
		coverage, known := decoded[string(granted)]
		if !known {
			err = jsonOf(&coverage).ScanBytes(granted)
			decoded[string(granted)] = coverage
		}
		record.Coverage = coverage
		byServer[record.ServerID] = append(byServer[record.ServerID], record)
		record = trust.Baseline{} // or the next row would be decoded into this one's lists
		return err
	})
	return byServer, err
}

// AttachRulings gives servers that the transaction has locked their baselines,
// not yet compared, and their rejections.
func (t *Tx) AttachRulings(ctx context.Context, servers ...*trust.Server) error {
	if len(servers) == 0 {
		return nil
	}
	ids := make([]string, len(servers))
	for i, server := range servers {
		ids[i] = server.ID
	}
	rulings, err := t.countingRulings(ctx, "SELECT server_id, org FROM approvals WHERE server_id = ANY($1)", ids)
	for _, server := range servers {
		server.Baselines, server.Rejections = nil, nil
		for _, ruling := range rulings[server.ID] {
			server.AddRuling(ruling)
		}
	}
	return err
}

// NoteGrowth records the expanding changes since an approval, by their hashes,
// and reports whether any of them is new.
func (t *Tx) NoteGrowth(ctx context.Context, approvalID string, changes []card.Fingerprint, at time.Time) (bool, error) {
	tag, err := t.db.Exec(ctx, "INSERT INTO growths SELECT $1, unnest($2::bytea[]), $3 ON CONFLICT DO NOTHING", approvalID, asBytes(changes), at)
	return tag.RowsAffected() > 0, err
}

// KnowsGrowth reports whether all of some changes have been recorded.
func (q Queries) KnowsGrowth(ctx context.Context, approvalID string, changes []card.Fingerprint) (known bool, err error) {
	err = q.db.QueryRow(ctx, "SELECT $2::bytea[] <@ ARRAY(SELECT change FROM growths WHERE approval_id = $1 AND change = ANY($2))", approvalID, asBytes(changes)).Scan(&known)
	return known, err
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
