package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/card"
)

// ReportStatus is where a reported fact stands with its organisation.
type ReportStatus string

// The statuses of a reported fact.
const (
	ReportPending  ReportStatus = "pending"
	ReportApproved ReportStatus = "approved"
	ReportRejected ReportStatus = "rejected"
)

// ReportedFacts returns what an organisation's hosts reported about a server.
func (q Queries) ReportedFacts(ctx context.Context, org, serverID string, statuses ...ReportStatus) (card.Facts, error) {
	facts, err := collect(ctx, q, func(row pgx.Row) (fact card.Fact, err error) {
		err = row.Scan(jsonOf(&fact))
		return fact, err
	}, "SELECT fact FROM reported_facts WHERE org = $1 AND server_id = $2 AND status = ANY($3)", org, serverID, statuses)
	return card.Union(facts), err
}

// ReportLedger is what is already stored of a server's reported facts.
type ReportLedger struct {
	Known map[card.Fingerprint]ReportStatus
	// PendingFacts and PendingBytes measure those that wait for review.
	PendingFacts, PendingBytes int
}

// ReportLedger returns the ids of the facts that were reported about a server.
func (q Queries) ReportLedger(ctx context.Context, org, serverID string) (ReportLedger, error) {
	ledger := ReportLedger{Known: map[card.Fingerprint]ReportStatus{}}
	rows, err := q.db.Query(ctx, "SELECT id, status, octet_length(fact) FROM reported_facts WHERE org = $1 AND server_id = $2", org, serverID)
	if err != nil {
		return ledger, err
	}
	var id card.Fingerprint
	var status ReportStatus
	var size int
	_, err = pgx.ForEachRow(rows, []any{digestColumn{&id}, &status, &size}, func() error {
		if ledger.Known[id] = status; status == ReportPending {
			ledger.PendingFacts++
			ledger.PendingBytes += size
		}
		return nil
	})
	return ledger, err
}

// AddReportedFact stores a fact as pending.
func (t *Tx) AddReportedFact(org, serverID string, fact card.Fact, by string, at time.Time) {
	id := fact.ID()
	t.batch.Queue("INSERT INTO reported_facts VALUES ($1, $2, $3, $4, 'pending', $5, $6) ON CONFLICT DO NOTHING", org, serverID, id[:], jsonOf(&fact), by, at)
}

// SetReportStatus moves reported facts to a status.
func (t *Tx) SetReportStatus(org, serverID string, facts card.Facts, status ReportStatus) {
	if len(facts) > 0 {
		t.batch.Queue("UPDATE reported_facts SET status = $4 WHERE org = $1 AND server_id = $2 AND id = ANY($3)", org, serverID, asBytes(facts.IDs()), status)
	}
}

// ForgetReportedFacts deletes reported facts, so that they count as new if a host
// reports them again.
func (t *Tx) ForgetReportedFacts(org, serverID string, facts card.Facts) {
	if len(facts) > 0 {
		t.batch.Queue("DELETE FROM reported_facts WHERE org = $1 AND server_id = $2 AND id = ANY($3)", org, serverID, asBytes(facts.IDs()))
	}
}

// ServersWithPendingReports returns the ids of servers about which reported facts wait.
func (q Queries) ServersWithPendingReports(ctx context.Context, org string) ([]string, error) {
	return collect(ctx, q, scanString, "SELECT DISTINCT server_id FROM reported_facts WHERE org = $1 AND status = 'pending'", org)
}
