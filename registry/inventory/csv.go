package inventory

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/csvout"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/store"
)

// exportBatch is how many sightings an export holds in memory.
const exportBatch = 5000

// CSV returns a function that writes every sighting that a filter selects. It reads the first
// of them before it returns, so that a refusal comes before any output.
func (inv *Inventory) CSV(ctx context.Context, actor access.Actor, org string, filter v1.InventoryFilter) (write func(io.Writer) error, err error) {
	selection, err := inv.selection(ctx, actor, org, filter)
	if err != nil {
		return nil, err
	}
	rows, err := inv.store.Sightings(ctx, selection, store.SightingPlace{}, exportBatch)
	return func(w io.Writer) error {
		out := csvout.NewWriter(w)
		err := out.Row("server", "server_id", "release", "digest", "person", "device", "device_id", "verified", "host", "guarded", "state", "first_seen", "last_seen", "last_ran", "cut_at")
		for err == nil {
			if err = inv.writeRows(out, rows); err != nil || len(rows) < exportBatch {
				break
			}
			rows, err = inv.store.Sightings(ctx, selection, place(rows[len(rows)-1]), exportBatch)
		}
		return cmp.Or(err, out.Flush())
	}, err
}

func (inv *Inventory) writeRows(out csvout.Writer, rows []store.Sighting) error {
	sightings, err := inv.describe(rows)
	for _, s := range sightings {
		digest := ""
		if !s.Digest.IsZero() {
			digest = s.Digest.String()
		}
		err = cmp.Or(err, out.Row(s.ServerName, s.ServerID, s.String(), digest, s.Person, s.Device, s.DeviceID, strconv.FormatBool(s.Verified), s.Host,
			strconv.FormatBool(s.Guarded), string(s.State), timestamp(s.FirstSeen), timestamp(s.LastSeen), timestamp(s.LastRan), timestamp(s.CutAt)))
	}
	return err
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
