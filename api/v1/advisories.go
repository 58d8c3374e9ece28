package v1

import "time"

// AdvisorySource says how one source of advisories fares.
type AdvisorySource struct {
	Name         string            `json:"name" doc:"The path, or the URL without its query."`
	Kind         string            `json:"kind" enum:"path,download,api"`
	ReadAt       time.Time         `json:"read_at,omitzero" doc:"When it was last read to its end. Absent if it never was."`
	Failing      bool              `json:"failing,omitzero" doc:"The last attempt failed, and the first problem says why. What it said before stays in force."`
	Problems     []AdvisoryProblem `json:"problems"`
	MoreProblems int               `json:"more_problems,omitzero"`
}

// AdvisoryProblem is something in a source that could not be read.
type AdvisoryProblem struct {
	Code    string `json:"code"`
	Where   string `json:"where,omitempty" doc:"A file or an advisory's id."`
	Message string `json:"message"`
}

// AdvisorySourceList holds the sources, in the operator's order.
type AdvisorySourceList struct {
	Sources []AdvisorySource `json:"sources"`
}
