package v1

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// ProbeTarget is a release, with all that a probe needs to run it.
type ProbeTarget struct {
	Package   string      `json:"package" doc:"Its package URL."`
	Command   []string    `json:"command" doc:"The argv that starts it, which may hold placeholders."`
	Content   []card.File `json:"content,omitempty" doc:"The digests that its bytes must have. It is absent if the registry has no index for the package."`
	Variables []string    `json:"variables,omitempty" doc:"The environment variables that its listing declares."`
}

// ProbeCandidate is a server whose listed release waits for a ruling.
type ProbeCandidate struct {
	ServerID string           `json:"server_id"`
	Name     string           `json:"name"`
	Digest   card.Fingerprint `json:"digest" doc:"The server's version. Send it back with the report."`
	ProbeTarget
}

// ProbeCandidateList has the oldest server first.
type ProbeCandidateList struct {
	Candidates []ProbeCandidate `json:"candidates"`
}

// ProbeReport is what a probe saw of a candidate, or why it saw nothing.
type ProbeReport struct {
	ServerID string           `json:"server_id"`
	Digest   card.Fingerprint `json:"digest" doc:"The server's version that was probed."`
	trust.ProbeRun
	Observation jsontext.Value `json:"observation,omitempty" doc:"What the server showed."`
	Failure     string         `json:"failure,omitempty" doc:"Why there is none."`
}
