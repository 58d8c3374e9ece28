package inventory

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// maxSources bounds the runs or files that one sighting follows.
const maxSources = 64

// device is all sightings of one device, by id.
type device map[string]*row

type row struct {
	store.Sighting
	changed bool
}

func (r *row) is(state v1.SightingState) bool { return r.State == string(state) }

// sightingID keeps apart what ran from what is configured, and the guarded, monitored and bare.
// A package names its own release. For anything else the digest does.
func sightingID(deviceID string, seen v1.Seen) string {
	configured, digest := seen.State == v1.SightingConfigured, seen.Digest
	if configured || seen.Package != "" {
		digest = card.Fingerprint{}
	}
	return hashID("sig", deviceID, seen.Host, serverKey(seen.Use), seen.Package, digest.String(), strconv.FormatBool(configured), strconv.FormatBool(seen.Guarded), strconv.FormatBool(seen.Monitored))
}

// serverKey is the same for all releases of a server. Many servers share a program's name.
func serverKey(u trust.Use) string {
	if pkg, err := launch.ParsePackage(u.Package); err == nil {
		return pkg.Name()
	}
	return cmp.Or(u.Endpoint, u.Command+" "+u.ServerID)
}

func (d device) lacksAnyOf(r *report) bool {
	return slices.ContainsFunc(r.seen, func(seen v1.Seen) bool { return d[sightingID(r.witness.DeviceID, seen)] == nil })
}

// take merges a report in, with room for so many new sightings, and returns how many it added.
// Reports may come twice, late and in any order.
func (d device) take(r *report, room int) (added int) {
	for _, seen := range r.seen {
		id := sightingID(r.witness.DeviceID, seen)
		if d[id] == nil && added >= room {
			r.leftOut++
			continue
		}
		if d[id] == nil {
			d[id] = &row{Sighting: store.Sighting{
				ID: id, Org: r.org, TokenID: r.tokenID, Host: seen.Host, Use: seen.Use, Guarded: seen.Guarded, Monitored: seen.Monitored, FirstSeen: seen.FirstAt,
			}}
			added++
		}
		d[id].Witness = r.witness
		d[id].take(seen, r.at)
	}
	read := map[string]bool{}
	for _, file := range r.files {
		read[file.String()] = true
	}
	for _, row := range d {
		if row.is(v1.SightingConfigured) {
			row.dropFiles(read, r.at)
		}
	}
	return added
}

func (r *row) take(seen v1.Seen, reportedAt time.Time) {
	r.changed, r.ServerID = true, cmp.Or(seen.ServerID, r.ServerID)
	if seen.State != v1.SightingRefused && !seen.LastAt.Before(r.LastRan) {
		r.Digest = cmp.Or(seen.Digest, r.Digest)
	}
	r.FirstSeen, r.LastSeen = earlier(r.FirstSeen, seen.FirstAt), later(r.LastSeen, seen.LastAt)
	switch seen.State {
	case v1.SightingConfigured:
		r.hear(store.SightingSource{ID: seen.File.String(), At: reportedAt})
		r.State, r.EndedAt = string(v1.SightingConfigured), time.Time{}
		return
	case v1.SightingRefused:
		r.RefusedAt = later(r.RefusedAt, seen.LastAt)
	case v1.SightingCutOff:
		r.CutAt = later(r.CutAt, seen.EndedAt)
		fallthrough
	case v1.SightingStopped:
		r.EndedAt = later(r.EndedAt, seen.EndedAt)
		fallthrough
	default:
		r.LastRan = later(r.LastRan, seen.LastAt)
		r.hear(store.SightingSource{ID: seen.Run, At: seen.LastAt, Ended: seen.State != v1.SightingRunning})
	}
	// A guard that stays silent while another on its device is heard of has died.
	r.Sources = slices.DeleteFunc(r.Sources, func(run store.SightingSource) bool { return r.LastRan.Sub(run.At) > silence })
	r.State = string(r.stateOfRuns())
}

func (r *row) stateOfRuns() v1.SightingState {
	switch {
	case slices.ContainsFunc(r.Sources, func(run store.SightingSource) bool { return !run.Ended }):
		return v1.SightingRunning
	case !r.CutAt.IsZero() && !r.CutAt.Before(r.LastRan):
		return v1.SightingCutOff
	case r.RefusedAt.After(r.LastRan):
		return v1.SightingRefused
	}
	return v1.SightingStopped
}

// hear keeps the news of a source. A run that has ended stays so. Where there are too many,
// the oldest that has ended goes first.
func (r *row) hear(news store.SightingSource) {
	if i := slices.IndexFunc(r.Sources, func(s store.SightingSource) bool { return s.ID == news.ID }); i >= 0 {
		news.At, news.Ended = later(news.At, r.Sources[i].At), news.Ended || r.Sources[i].Ended
		r.Sources = slices.Delete(r.Sources, i, i+1)
	}
	if r.Sources = append(r.Sources, news); len(r.Sources) > maxSources {
		i := max(0, slices.IndexFunc(r.Sources, func(s store.SightingSource) bool { return s.Ended }))
		r.Sources = slices.Delete(r.Sources, i, i+1)
	}
}

// dropFiles takes the entry out of the files that an audit read without finding it.
func (r *row) dropFiles(read map[string]bool, at time.Time) {
	had := len(r.Sources)
	r.Sources = slices.DeleteFunc(r.Sources, func(file store.SightingSource) bool { return read[file.ID] && file.At.Before(at) })
	r.changed = r.changed || len(r.Sources) < had
	if len(r.Sources) == 0 {
		r.State, r.EndedAt = string(v1.SightingRemoved), at
	}
}

// recount chooses, for each server in each host, the sighting that counts towards coverage:
// an unguarded entry if there is one, and otherwise the latest. After an audit has found the
// last entry removed, none counts until a guard is seen again.
func (d device) recount() {
	type place struct{ host, server string }
	places := map[place][]*row{}
	for _, r := range d {
		p := place{r.Host, serverKey(r.Use)}
		places[p] = append(places[p], r)
	}
	for _, rows := range places {
		var chosen *row
		var removedAt time.Time
		for _, r := range rows {
			if r.is(v1.SightingRemoved) {
				removedAt = later(removedAt, r.EndedAt)
			}
		}
		for _, r := range rows {
			if (r.is(v1.SightingConfigured) || r.LastSeen.After(removedAt)) && (chosen == nil || r.outweighs(chosen)) {
				chosen = r
			}
		}
		for _, r := range rows {
			r.Counted, r.changed = r == chosen, r.changed || r.Counted != (r == chosen)
		}
	}
}

func (r *row) outweighs(other *row) bool {
	if r.isBare() != other.isBare() {
		return r.isBare()
	}
	return cmp.Or(r.LastSeen.Compare(other.LastSeen), cmp.Compare(r.ID, other.ID)) > 0
}

func (r *row) isBare() bool { return !r.Guarded && r.is(v1.SightingConfigured) }
