package v1

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/trust"
)

// Witness is the device that a sighting is from, and its person.
type Witness struct {
	DeviceID string `json:"device_id"`
	Device   string `json:"device"`
	Person   string `json:"person"`
	Verified bool   `json:"verified" doc:"The names are those of an enrolled device. Otherwise they are what a holder of a host token reported."`
}

// DeviceName says so where the name is only the device's own word.
func (w Witness) DeviceName() string {
	if w.Verified {
		return w.Device
	}
	return w.Device + " (unverified)"
}

// Sighting is one device seeing one release in one host.
type Sighting struct {
	ID string `json:"id"`
	Witness
	Host       string `json:"host"`
	ServerName string `json:"server_name,omitempty"`
	trust.Use
	State     SightingState `json:"state" enum:"running,stopped,cut_off,refused,not_heard_from,configured,removed"`
	Guarded   bool          `json:"guarded" doc:"A guard enforces the approval. One in monitor mode does not."`
	Monitored bool          `json:"monitored,omitzero" doc:"A guard in monitor mode, which enforces only revocations."`
	FirstSeen time.Time     `json:"first_seen"`
	LastSeen  time.Time     `json:"last_seen"`
	LastRan   time.Time     `json:"last_ran,omitzero" doc:"Absent unless a guard reported that it ran."`
	EndedAt   time.Time     `json:"ended_at,omitzero" doc:"By when its last run had ended, or its entry was removed."`
	CutAt     time.Time     `json:"cut_at,omitzero" doc:"When a guard last cut it off because of a revocation."`
}

// Release names what was seen: a package's release, or an address or a program with the version of its server.
func (s Sighting) Release() string {
	name := cmp.Or(s.String(), "(no name that is safe to keep)")
	if s.Package != "" || s.Digest.IsZero() {
		return name
	}
	return name + " (" + s.Digest.Short() + ")"
}

// Words returns the state as a person reads it.
func (s SightingState) Words() string { return strings.ReplaceAll(string(s), "_", " ") }

// SightingList is a page of the inventory, by device and then by release.
type SightingList struct {
	Sightings  []Sighting `json:"sightings"`
	NextCursor string     `json:"next_cursor"`
}

// InventoryFilter selects sightings. An empty field selects all.
type InventoryFilter struct {
	Server  string        `query:"server" doc:"A server's id, or a part of its name."`
	Release string        `query:"release" doc:"A part of a package URL, an address or a program's name, or a whole digest."`
	Person  string        `query:"person" doc:"A whole name, in any letter case."`
	Device  string        `query:"device" doc:"A whole name, in any letter case, or an id."`
	Host    string        `query:"host" doc:"A whole name, in any letter case."`
	Guarded string        `query:"guarded" enum:"yes,no" doc:"Either leaves out what was removed or replaced since."`
	State   SightingState `query:"state" enum:"running,stopped,cut_off,refused,not_heard_from,configured,removed"`
	Since   time.Time     `query:"since" doc:"Last seen at this time or later."`
}

// Coverage counts what is guarded and what is not. Each server counts once for each device and host.
type Coverage struct {
	Servers GuardedCount   `json:"servers"`
	Devices GuardedCount   `json:"devices" doc:"A device is unguarded if any of its servers is."`
	Hosts   []HostCoverage `json:"hosts" doc:"The hosts with the most servers."`
	// MoreHosts counts those that Hosts leaves out.
	MoreHosts int `json:"more_hosts,omitzero"`
}

// GuardedCount is a number of things, in two parts.
type GuardedCount struct {
	Guarded   int `json:"guarded"`
	Unguarded int `json:"unguarded"`
}

// Total is both parts together.
func (c GuardedCount) Total() int { return c.Guarded + c.Unguarded }

// HostCoverage counts the servers of one host.
type HostCoverage struct {
	Host string `json:"host"`
	GuardedCount
}

// Users counts devices and their people.
type Users struct {
	Devices int       `json:"devices"`
	People  int       `json:"people"`
	Latest  []Witness `json:"latest,omitempty" doc:"A few of the devices, those last seen."`
}

// Count says how many there are.
func (u Users) Count() string {
	devices := plural.Count(u.Devices, "device")
	switch u.People {
	case 0:
		return devices
	case 1:
		return devices + " of 1 person"
	}
	return fmt.Sprintf("%s of %d people", devices, u.People)
}

// Names names the latest, and counts the rest.
func (u Users) Names() string {
	var names []string
	for _, w := range u.Latest {
		names = append(names, strings.TrimPrefix(w.Person+" on "+w.DeviceName(), " on "))
	}
	if more := u.Devices - len(names); more > 0 {
		return strings.Join(names, ", ") + " and " + plural.Count(more, "more device")
	}
	return strings.Join(names, ", ")
}

// Outcome says what became, on one device, of what a revocation reaches.
type Outcome string

// The outcomes. A device has the first that fits any of its sightings.
const (
	// OutcomeUnguarded is configured without a guard, so nothing cuts it off.
	OutcomeUnguarded Outcome = "unguarded"
	// OutcomeSilent was running, and its guard has reported no end.
	OutcomeSilent Outcome = "not_heard_from"
	// OutcomeStoppedSince has ended without a reported cut, and may have run after the revocation.
	OutcomeStoppedSince Outcome = "stopped_since"
	OutcomeCutOff       Outcome = "cut_off"
	// OutcomeRemoved was configured without a guard, and no longer is.
	OutcomeRemoved       Outcome = "removed"
	OutcomeStoppedBefore Outcome = "stopped_before"
)

// Outcomes returns them all, the most worrying first.
func Outcomes() []Outcome {
	return []Outcome{OutcomeUnguarded, OutcomeSilent, OutcomeStoppedSince, OutcomeCutOff, OutcomeRemoved, OutcomeStoppedBefore}
}

// Words returns the outcome as a person reads it.
func (o Outcome) Words() string { return SightingState(o).Words() }

// Exposure says which of an organisation's devices had what a revocation reaches.
type Exposure struct {
	Revocation *trust.Revocation `json:"revocation"`
	Message    string            `json:"message"`
	Counts     map[Outcome]int   `json:"counts" doc:"How many devices have each outcome, whatever the filter and the page."`
	Devices    []ExposedDevice   `json:"devices" doc:"A page of them, by name."`
	NextCursor string            `json:"next_cursor"`
}

// ExposedDevice is a device in an [Exposure].
type ExposedDevice struct {
	Witness
	Outcome   Outcome    `json:"outcome" enum:"unguarded,not_heard_from,stopped_since,cut_off,removed,stopped_before"`
	Ran       bool       `json:"ran" doc:"A guard reported that it ran. Otherwise it was only configured."`
	Sightings []Sighting `json:"sightings"`
}
