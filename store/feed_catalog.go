package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/trust"
)

// CatalogChanges are the organisations, servers, rulings and advisories that were written after a cursor.
type CatalogChanges struct {
	Cursor        Cursor
	Organizations []Organization
	// Servers were added or edited, oldest first. They have no rulings yet.
	Servers []*trust.Server
	// Seen are the servers that a crawl found as they were.
	Seen []Seen
	// Rulings are, by server, all that count for each of Servers. For any other server
	// they are those of the organisations that have ruled on it since.
	Rulings    map[string][]trust.Baseline
	Advisories []PackageAdvisories
	// Comparisons are those stored for the servers that have Rulings.
	Comparisons map[ComparisonKey]trust.Comparison
}

// Seen is a server that a crawl found unchanged.
type Seen struct {
	ServerID string
	At       time.Time
	Churn    trust.Churn
}

// CatalogChanges reads the catalog's feed.
func (s *Store) CatalogChanges(ctx context.Context, since Cursor) (c CatalogChanges, err error) {
	c.Cursor, err = s.follow(ctx, since, func(q Queries, window []any) error { return c.read(ctx, q, window) })
	return c, err
}

// ruledSince selects the servers and organisations whose rulings a replica must read again.
var ruledSince = `
	SELECT server_id, org FROM approvals WHERE ` + changed("changed") + `
	UNION SELECT server_id, org FROM export_names WHERE ` + changed("changed") + `
	UNION SELECT a.server_id, a.org FROM servers s JOIN approvals a ON a.server_id = s.id WHERE ` + changed("s.edited")

func (c *CatalogChanges) read(ctx context.Context, q Queries, window []any) (err error) {
	if c.Organizations, err = collect(ctx, q, scanOrganization, selectOrganizations+"WHERE "+changed("o.changed"), window...); err != nil {
		return err
	}
	if c.Advisories, err = collect(ctx, q, scanPackageAdvisories, selectPackageAdvisories+"WHERE "+changed("changed"), window...); err != nil {
		return err
	}
	if c.Servers, err = collect(ctx, q, scanServer, selectServers+"WHERE "+changed("s.edited")+" ORDER BY s.position", window...); err != nil {
		return err
	}
	c.Seen, err = collect(ctx, q, func(row pgx.Row) (seen Seen, err error) {
		err = row.Scan(&seen.ServerID, &seen.At, &seen.Churn)
		return seen, err
	}, "SELECT id, seen_at, churn FROM servers WHERE "+changed("changed")+" AND NOT "+changed("edited"), window...)
	if err != nil {
		return err
	}
	if c.Rulings, err = q.countingRulings(ctx, ruledSince, window...); err != nil || len(c.Rulings) == 0 {
		return err
	}
	c.Comparisons, err = q.comparisons(ctx, "SELECT server_id FROM ("+ruledSince+") ruled", window...)
	return err
}
