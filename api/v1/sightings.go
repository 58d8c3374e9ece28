package v1

import (
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// SightingInterval is the longest time between the reports of a guard whose server runs.
const SightingInterval = 15 * time.Minute

// MaxSeenPerReport is the most that one report may list.
const MaxSeenPerReport = 1000

// SightingState says what a device last did with a release.
type SightingState string

// The states. Guards report the first four, and audits the fifth.
const (
	SightingRunning SightingState = "running"
	SightingStopped SightingState = "stopped"
	// SightingCutOff means that the guard ended the connection because of a revocation.
	SightingCutOff SightingState = "cut_off"
	// SightingRefused means that the guard would not start or dial it.
	SightingRefused SightingState = "refused"
	// SightingConfigured means that a host's file has it, which does not say that it ran.
	SightingConfigured SightingState = "configured"
	// SightingRemoved means that a later audit no longer found it so configured.
	SightingRemoved SightingState = "removed"
	// SightingSilent means that it was running, and its guard's next report is overdue.
	SightingSilent SightingState = "not_heard_from"
)

// SightingStates returns them all.
func SightingStates() []SightingState {
	return []SightingState{SightingRunning, SightingStopped, SightingCutOff, SightingRefused, SightingSilent, SightingConfigured, SightingRemoved}
}

// SightingReport is what a guard or an audit tells the inventory. Sending it twice changes nothing.
type SightingReport struct {
	Machine string             `json:"machine,omitempty" doc:"The machine's name. An enrolled device is known by its token instead."`
	User    string             `json:"user,omitempty" doc:"The user's name there, likewise."`
	SentAt  time.Time          `json:"sent_at" doc:"By the same clock as the other times, so that a wrong clock does no harm."`
	Seen    []Seen             `json:"seen,omitempty" maxItems:"1000"`
	Files   []card.Fingerprint `json:"files,omitempty" maxItems:"1000" doc:"The files that an audit read whole, or found deleted. What they held before, and is not in seen, is removed."`
}

// Seen is one run, refusal or configured entry in a report.
type Seen struct {
	trust.Use
	Host      string           `json:"host,omitempty"`
	State     SightingState    `json:"state" enum:"running,stopped,cut_off,refused,configured"`
	Guarded   bool             `json:"guarded,omitzero" doc:"A guard enforces the approval. One in monitor mode does not."`
	Monitored bool             `json:"monitored,omitzero" doc:"A guard in monitor mode, which enforces only revocations."`
	Run       string           `json:"run,omitempty" maxLength:"32" doc:"Tells apart guards that run the same release at once."`
	File      card.Fingerprint `json:"file,omitzero" doc:"For a configured entry, a hash that stands for its file."`
	FirstAt   time.Time        `json:"first_at,omitzero"`
	LastAt    time.Time        `json:"last_at,omitzero"`
	EndedAt   time.Time        `json:"ended_at,omitzero" doc:"By when a run had ended, if that is later than last_at: its guard was killed."`
}

// SightingReceipt says that a report is stored.
type SightingReceipt struct {
	LeftOut int `json:"left_out" doc:"How many new sightings found no room within the limits of the device or the token."`
}
