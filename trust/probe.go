package trust

import (
	"time"

	"github.com/carded-mcp/carded/card"
)

// NoIsolation is the [ProbeRun.Isolation] of a probe that was told to use no sandbox.
const NoIsolation = "none"

// ProbeRun says how a release was run.
type ProbeRun struct {
	Isolation string   `json:"isolation,omitempty" enum:"bubblewrap,container,none" doc:"It is absent if the probe failed before it chose one."`
	Checked   []string `json:"checked,omitempty" maxItems:"1000" doc:"The recorded digests that the installed bytes were held to."`
	Dummies   []string `json:"dummies,omitempty" maxItems:"200" doc:"The variables that had a dummy value."`
}

// Probe is the registry's record of the last probe of a server.
type Probe struct {
	ServerID string           `json:"server_id"`
	Package  string           `json:"package"`
	Digest   card.Fingerprint `json:"digest" doc:"The server's version that was probed."`
	At       time.Time        `json:"at"`
	By       string           `json:"by"`
	ProbeRun
	Tools    []string  `json:"tools,omitempty" doc:"The names of those that it saw."`
	Failure  string    `json:"failure,omitempty" doc:"The cause, in the worker's and the server's own words."`
	Failures int       `json:"failures,omitzero" doc:"How many probes of this version have failed in a row."`
	RetryAt  time.Time `json:"retry_at,omitzero" doc:"When a failed candidate is pending again. It is absent once the registry has given up."`
}

// IsOf reports whether the record is about what a server lists now. A failure is about one
// version, since another command may work. It is false of a nil record.
func (p *Probe) IsOf(s *Server) bool {
	if p == nil || p.Failure != "" || s.Release == nil {
		return p != nil && p.Digest == s.Digest
	}
	return p.Package == s.Release.Package && s.ToolsKnown
}
