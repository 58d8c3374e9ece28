package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/trust"
)

// PutProbe replaces the record of a server's last probe.
func (t *Tx) PutProbe(probe trust.Probe) {
	t.batch.Queue("INSERT INTO probes (server_id, record) VALUES ($1, $2) ON CONFLICT (server_id) DO UPDATE SET record = $2", probe.ServerID, jsonOf(&probe))
}

// Probes returns the last probe of each of the servers that has had one.
func (q Queries) Probes(ctx context.Context, serverIDs ...string) (map[string]*trust.Probe, error) {
	all, err := collect(ctx, q, func(row pgx.Row) (probe trust.Probe, err error) {
		err = row.Scan(jsonOf(&probe))
		return probe, err
	}, "SELECT record FROM probes WHERE server_id = ANY($1)", serverIDs)
	byServer := make(map[string]*trust.Probe, len(all))
	for _, probe := range all {
		byServer[probe.ServerID] = &probe
	}
	return byServer, err
}
