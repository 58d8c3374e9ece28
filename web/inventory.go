package web

import (
	"fmt"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/csvout"
)

func (r *request) inventoryFilter() (filter v1.InventoryFilter, err error) {
	filter = v1.InventoryFilter{
		Server: r.query("server"), Release: r.query("release"), Person: r.query("person"), Device: r.query("device"), Host: r.query("host"),
		Guarded: r.query("guarded"), State: v1.SightingState(r.query("state")),
	}
	filter.Since, err = day(r.query("since"))
	return filter, err
}

func inventory(r *request) error {
	var list v1.SightingList
	filter, err := r.inventoryFilter()
	if err == nil {
		list, err = r.Registry.Inventory.List(r.ctx, r.actor, r.org, filter, r.page())
	}
	if refusal, ok := mistake(err); ok {
		return r.showWith(refusal.Kind.HTTPStatus(), inventoryPage(r, list, refusal.Message))
	} else if err != nil {
		return err
	}
	return r.show(inventoryPage(r, list, ""))
}

func downloadInventory(r *request) error {
	filter, err := r.inventoryFilter()
	if err != nil {
		return err
	}
	write, err := r.Registry.Inventory.CSV(r.ctx, r.actor, r.org, filter)
	if err != nil {
		return err
	}
	return r.download("inventory.csv", csvout.ContentType, write)
}

func (r *request) exposureURL(revocationID string) string {
	return r.at("/revocations/" + revocationID)
}

func exposure(r *request) error {
	exposure, err := r.Registry.Inventory.Exposure(r.ctx, r.actor, r.org, r.id(), v1.Outcome(r.query("outcome")), r.page())
	if err != nil {
		return err
	}
	return r.show(exposurePage(r, exposure))
}

var stateTones = map[v1.SightingState]tone{
	v1.SightingRunning: good, v1.SightingStopped: plain, v1.SightingCutOff: caution, v1.SightingRefused: caution,
	v1.SightingSilent: plain, v1.SightingConfigured: plain, v1.SightingRemoved: plain,
}

var outcomeTones = map[v1.Outcome]tone{
	v1.OutcomeUnguarded: bad, v1.OutcomeSilent: caution, v1.OutcomeStoppedSince: plain,
	v1.OutcomeCutOff: good, v1.OutcomeRemoved: plain, v1.OutcomeStoppedBefore: plain,
}

var outcomeMeanings = map[v1.Outcome]string{
	v1.OutcomeUnguarded:     "An audit found it configured without a guard, so nothing cuts it off.",
	v1.OutcomeSilent:        "It was running, and its guard has reported no end.",
	v1.OutcomeStoppedSince:  "It has ended without a reported cut, and may have run after the revocation.",
	v1.OutcomeCutOff:        "The guard reported that it ended the connection.",
	v1.OutcomeRemoved:       "It was configured without a guard, and no longer is.",
	v1.OutcomeStoppedBefore: "It had ended before the revocation.",
}

// guardedWidth is the guarded part of a bar. It never hides a part that is not empty.
func guardedWidth(c v1.GuardedCount) string {
	share := 100 * c.Guarded / c.Total()
	if c.Guarded > 0 && c.Unguarded > 0 {
		share = min(max(share, 2), 98)
	}
	return fmt.Sprint(share, "%")
}
