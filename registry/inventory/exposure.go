package inventory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Exposure says which of an organisation's devices had what a revocation reaches, and what
// became of that. With an outcome, it lists only the devices that have it.
func (inv *Inventory) Exposure(ctx context.Context, actor access.Actor, org, id string, only v1.Outcome, page paging.Page) (e v1.Exposure, err error) {
	var supposition *trust.Supposition
	err = inv.view.Read(inv.view.Now(), func(s *view.State) error {
		if err := inv.gate.CheckOrg(s, actor, access.Curate, org); err != nil {
			return err
		}
		revocation := s.Catalog.Revocation(id)
		if revocation == nil || !revocation.HoldsFor(org) || actor.Shown(revocation) == nil {
			return failure.NoSuch("revocation")
		}
		e.Revocation, supposition = actor.Shown(revocation), s.Catalog.Suppose(revocation)
		return nil
	})
	if err != nil {
		return e, err
	}
	if only != "" && !slices.Contains(v1.Outcomes(), only) {
		return e, failure.New(failure.Invalid, "the outcome is none of %v", v1.Outcomes())
	}
	after, err := placeOf(page.Cursor)
	if err != nil {
		return e, err
	}
	sightings, err := inv.reached(ctx, org, supposition)
	if err != nil {
		return e, err
	}
	devices := exposedDevices(sightings, e.Revocation)
	e.Counts, e.Message = summarize(devices, org)
	devices = slices.DeleteFunc(devices, func(d v1.ExposedDevice) bool {
		return only != "" && d.Outcome != only || compareWitnesses(d.Witness, v1.Witness{Device: after.Device, DeviceID: after.ID}) <= 0
	})
	e.Devices, e.NextCursor = paging.Trim(devices, page, func(d v1.ExposedDevice) string {
		return cursorOf(store.SightingPlace{Device: d.Device, ID: d.DeviceID})
	})
	return e, nil
}

// reached returns the sightings of what a revocation reaches.
func (inv *Inventory) reached(ctx context.Context, org string, supposition *trust.Supposition) ([]v1.Sighting, error) {
	filter := store.SightingFilter{Org: org, Since: inv.horizon()}
	uses, err := inv.store.Uses(ctx, org, filter.Since)
	if err != nil {
		return nil, err
	}
	now, isReached := inv.view.Now(), map[trust.Use]bool{}
	err = inv.view.InSteps(ctx, now, func(s *view.State) bool {
		for len(uses) > 0 {
			if use := uses[0]; supposition.Reaches(&s.Catalog, org, use, now) {
				isReached[use], filter.Subjects = true, append(filter.Subjects, cmp.Or(use.ServerID, use.String()))
			}
			if uses = uses[1:]; inv.view.Interrupted(ctx) {
				break
			}
		}
		return len(uses) == 0
	})
	if err != nil || len(isReached) == 0 {
		return nil, err
	}
	rows, err := inv.store.Sightings(ctx, filter, store.SightingPlace{}, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	return inv.describe(slices.DeleteFunc(rows, func(s store.Sighting) bool { return !isReached[s.Use] }))
}

// exposedDevices gives each device the most worrying outcome of its sightings.
func exposedDevices(sightings []v1.Sighting, r *trust.Revocation) []v1.ExposedDevice {
	byID, order := map[string]v1.ExposedDevice{}, v1.Outcomes()
	for _, s := range sightings {
		outcome := outcomeOf(s, r)
		if outcome == "" {
			continue
		}
		d := byID[s.DeviceID]
		if d.Outcome == "" || slices.Index(order, outcome) < slices.Index(order, d.Outcome) {
			d.Outcome = outcome
		}
		d.Witness, d.Ran, d.Sightings = s.Witness, d.Ran || !s.LastRan.IsZero(), append(d.Sightings, s)
		byID[s.DeviceID] = d
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b v1.ExposedDevice) int { return compareWitnesses(a.Witness, b.Witness) })
}

func compareWitnesses(a, b v1.Witness) int {
	return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(a.DeviceID, b.DeviceID))
}

// outcomeOf is empty for what a guard never started, and for what came after the revocation's end.
func outcomeOf(s v1.Sighting, r *trust.Revocation) v1.Outcome {
	lifted, hasNoGuard := !r.LiftedAt.IsZero(), !s.Guarded && !s.Monitored
	wasCut := !s.CutAt.Before(r.RevokedAt) && (!lifted || s.CutAt.Before(r.LiftedAt))
	switch {
	case lifted && s.FirstSeen.After(r.LiftedAt):
		return ""
	case hasNoGuard && s.State == v1.SightingConfigured:
		return v1.OutcomeUnguarded
	case hasNoGuard && s.State == v1.SightingRemoved:
		return v1.OutcomeRemoved
	case s.LastRan.IsZero():
		return ""
	case wasCut && (lifted || s.State == v1.SightingCutOff):
		return v1.OutcomeCutOff
	case s.State == v1.SightingRunning, s.State == v1.SightingSilent:
		return v1.OutcomeSilent
	case s.EndedAt.Before(r.RevokedAt):
		return v1.OutcomeStoppedBefore
	}
	return v1.OutcomeStoppedSince
}

func summarize(devices []v1.ExposedDevice, org string) (counts map[v1.Outcome]int, message string) {
	counts = map[v1.Outcome]int{}
	if len(devices) == 0 {
		return counts, fmt.Sprintf("No device of %s is known to have run what it reaches.", org)
	}
	ran := 0
	for _, d := range devices {
		counts[d.Outcome]++
		if d.Ran {
			ran++
		}
	}
	var parts []string
	for _, outcome := range v1.Outcomes() {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome.Words()))
		}
	}
	message = fmt.Sprintf("%s of %s ran what it reaches", plural.Count(ran, "device"), org)
	if configured := len(devices) - ran; configured > 0 {
		message += fmt.Sprintf(", and %d had it configured without a guard", configured)
	}
	return counts, message + ": " + strings.Join(parts, ", ") + "."
}
