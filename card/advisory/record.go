package advisory

import (
	"slices"
	"strings"
	"time"
)

// malwarePrefix starts the ids of the OpenSSF's reports of malicious packages.
const malwarePrefix = "MAL-"

// MalwareID returns the id or alias by which the advisory is one of malware, or "". Two
// records of the same report have the same.
func (a Advisory) MalwareID() string {
	names := a.Names()
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, malwarePrefix) }); i >= 0 {
		return names[i]
	}
	return ""
}

// Record is an advisory as one source has it.
type Record struct {
	Advisory
	// Modified decides between two records with one id. It is zero if the source does not say.
	Modified  time.Time `json:"modified,omitzero"`
	Withdrawn bool      `json:"withdrawn,omitzero"`
	// Partial means that some of what it names could not be read.
	Partial bool `json:"partial,omitzero"`
	// Packages are by [launch.Package.Name]. A withdrawn record has none.
	Packages map[string]Affected `json:"packages,omitempty"`
}
