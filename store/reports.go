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

// Reports holds what an organisation's hosts reported about one server, by status.
type Reports map[ReportStatus]card.Facts

// Reports returns, by server, all that an organisation's hosts reported.
func (q Queries) Reports(ctx context.Context, org string, serverIDs []string) (map[string]Reports, error) {
	rows, err := q.db.Query(ctx, "SELECT server_id, status, fact FROM reported_facts WHERE org = $1 AND server_id = ANY($2)", org, serverIDs)
	if err != nil {
		return nil, err
	}
	byServer := map[string]Reports{}
	var id string
	var status ReportStatus
	var fact card.Fact
	_, err = pgx.ForEachRow(rows, []any{&id, &status, jsonOf(&fact)}, func() error {
		if byServer[id] == nil {
			byServer[id] = Reports{}
		}
		byServer[id][status], fact = append(byServer[id][status], fact), card.Fact{}
		return nil
	})
	for _, reports := range byServer {
		for status, facts := range reports {
			reports[status] = card.Union(facts)
		}
	}
	return byServer, err
}

// UnreportedFacts returns those of the facts that are not stored, with any status.
func (q Queries) UnreportedFacts(ctx context.Context, org, serverID string, facts card.Facts) (card.Facts, error) {
	return collect(ctx, q, func(row pgx.Row) (card.Fact, error) {
		var i int
		if err := row.Scan(&i); err != nil {
			return card.Fact{}, err
		}
		return facts[i], nil
	}, `
		SELECT place - 1 FROM unnest($3::bytea[]) WITH ORDINALITY AS given (id, place)
		WHERE NOT EXISTS (SELECT FROM reported_facts r WHERE r.org = $1 AND r.server_id = $2 AND r.id = given.id)
		ORDER BY place`, planEachTime, org, serverID, asBytes(facts.IDs()))
}

// Backlog measures reported facts that wait for review.
type Backlog struct{ Facts, Bytes int }

// ReportBacklog measures what waits of one token's reports: about one server, and
// about all.
func (q Queries) ReportBacklog(ctx context.Context, org, serverID, tokenID string) (one, all Backlog, err error) {
	err = q.db.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE server_id = $2), coalesce(sum(octet_length(fact)) FILTER (WHERE server_id = $2), 0),
			count(*), coalesce(sum(octet_length(fact)), 0)
		FROM reported_facts WHERE org = $1 AND reported_by = $3 AND status = 'pending'`,
		org, serverID, tokenID).Scan(&one.Facts, &one.Bytes, &all.Facts, &all.Bytes)
	return one, all, err
}

// PendingReports counts those of one token's reports about a server of which facts wait.
func (q Queries) PendingReports(ctx context.Context, org, serverID, tokenID string) (count int, err error) {
	err = q.db.QueryRow(ctx, `
		SELECT count(DISTINCT reported_at) FROM reported_facts
		WHERE org = $1 AND server_id = $2 AND reported_by = $3 AND status = 'pending'`, org, serverID, tokenID).Scan(&count)
	return count, err
}

// AddReportedFact stores a fact as pending. The facts of one report share their time.
func (t *Tx) AddReportedFact(org, serverID string, fact card.Fact, tokenID string, at time.Time) {
	id := fact.ID()
	t.batch.Queue("INSERT INTO reported_facts VALUES ($1, $2, $3, $4, 'pending', $5, $6) ON CONFLICT DO NOTHING", org, serverID, id[:], jsonOf(&fact), tokenID, at)
}

// SetReportStatus moves reported facts to a status.
func (t *Tx) SetReportStatus(org, serverID string, facts card.Facts, status ReportStatus) {
	if len(facts) > 0 {
		t.batch.Queue("UPDATE reported_facts SET status = $4 WHERE org = $1 AND server_id = $2 AND id = ANY($3)", org, serverID, asBytes(facts.IDs()), status)
	}
}

// ForgetReportedFacts deletes those of the facts that have a status, so that they
// count as new if a host reports them again.
func (t *Tx) ForgetReportedFacts(org, serverID string, facts card.Facts, status ReportStatus) {
	if len(facts) > 0 {
		t.batch.Queue("DELETE FROM reported_facts WHERE org = $1 AND server_id = $2 AND id = ANY($3) AND status = $4", org, serverID, asBytes(facts.IDs()), status)
	}
}

// ServersWithPendingReports returns the ids of servers about which reported facts wait.
func (q Queries) ServersWithPendingReports(ctx context.Context, org string) ([]string, error) {
	return collect(ctx, q, scanString, "SELECT DISTINCT server_id FROM reported_facts WHERE org = $1 AND status = 'pending'", org)
}
