package inventory

import (
	"context"
	"time"

	"github.com/carded-mcp/carded/internal/wait"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
)

const (
	// maxWaiting bounds the reports in memory, and maxBatch those of one transaction.
	maxWaiting, maxBatch = 5000, 250
	// writePause lets reports gather between writes, and leaves the database to other work.
	writePause = 25 * time.Millisecond
	// writePatience bounds one write.
	writePatience = 30 * time.Second
)

// The most sightings. At a limit new ones are left out, since making room would let a flood
// wipe out what a device did.
const (
	MaxPerDevice = 2000
	MaxPerToken  = 500_000
)

// Write stores the reports that wait, many in one transaction on one connection, until the context ends.
func (inv *Inventory) Write(ctx context.Context) {
	defer close(inv.stopped)
	for {
		var batch []*report
		select {
		case <-ctx.Done():
			return
		case first := <-inv.waiting:
			batch = append(batch, first)
		}
		for len(batch) < maxBatch && len(inv.waiting) > 0 {
			batch = append(batch, <-inv.waiting)
		}
		err := inv.write(ctx, batch)
		for _, r := range batch {
			if err == nil && r.leftOut > 0 {
				inv.log.Warn("a device or its token has too many sightings, so new ones are left out", "org", r.org, "token", r.tokenID, "device", r.witness.Device)
			}
			r.done <- err
		}
		wait.Sleep(ctx, writePause)
	}
}

func (inv *Inventory) write(ctx context.Context, batch []*report) error {
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	return inv.store.Write(ctx, func(tx *store.Tx) error {
		stored, err := tx.LockSightings(ctx, paging.Map(batch, func(r *report) string { return r.witness.DeviceID }))
		if err != nil {
			return err
		}
		devices := map[string]device{}
		for _, r := range batch {
			devices[r.witness.DeviceID] = device{}
		}
		for _, s := range stored {
			devices[s.DeviceID][s.ID] = &row{Sighting: s}
		}
		// made is counted only for the tokens that bring something new.
		made := map[string]int{}
		for _, r := range batch {
			d := devices[r.witness.DeviceID]
			if _, counted := made[r.tokenID]; !counted && d.lacksAnyOf(r) {
				if made[r.tokenID], err = tx.CountSightings(ctx, r.tokenID); err != nil {
					return err
				}
			}
			if added := d.take(r, min(MaxPerDevice-len(d), MaxPerToken-made[r.tokenID])); added > 0 {
				made[r.tokenID] += added
			}
		}
		for _, d := range devices {
			d.recount()
			for _, row := range d {
				if row.changed {
					tx.PutSighting(&row.Sighting)
				}
			}
		}
		return nil
	})
}
