package advisory

import (
	"slices"
	"strings"
)

// Severity is how grave an advisory is.
type Severity string

// The severities.
const (
	None     Severity = "none"
	Low      Severity = "low"
	Moderate Severity = "moderate"
	High     Severity = "high"
	Critical Severity = "critical"
	// Unknown is that of an advisory which states none.
	Unknown Severity = "unknown"
)

// severities run from the mildest.
var severities = []Severity{None, Low, Moderate, High, Critical}

// ParseSeverity reads a word in any letter case. What it does not know is [Unknown].
func ParseSeverity(word string) Severity {
	switch s := Severity(strings.ToLower(strings.TrimSpace(word))); {
	case s == "medium":
		return Moderate
	case slices.Contains(severities, s):
		return s
	}
	return Unknown
}

// Graver returns the graver of two severities, and an unknown one only if both are.
func (s Severity) Graver(other Severity) Severity {
	if slices.Index(severities, other) > slices.Index(severities, s) {
		return other
	}
	return s
}

// rank counts an unknown severity as critical, since it may be.
func (s Severity) rank() int {
	if i := slices.Index(severities, s); i >= 0 {
		return i
	}
	return len(severities) - 1
}

// Exceeds reports whether a limit forbids the severity. The limit none forbids every one.
func (s Severity) Exceeds(limit Severity) bool {
	return limit == None || s.rank() > limit.rank()
}
