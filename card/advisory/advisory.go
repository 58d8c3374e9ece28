// Package advisory says what is wrong with which releases of a package. It does no I/O.
package advisory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// Advisory is a published warning about some releases of a package.
type Advisory struct {
	ID       string   `json:"id"`
	Aliases  []string `json:"aliases,omitempty"`
	Summary  string   `json:"summary,omitempty"`
	Severity Severity `json:"severity" enum:"none,low,moderate,high,critical,unknown"`
	Malware  bool     `json:"malware,omitzero"`
}

// Names returns the advisory's id and aliases.
func (a Advisory) Names() []string { return slices.Concat([]string{a.ID}, a.Aliases) }

// Equal reports whether two advisories say the same.
func (a Advisory) Equal(other Advisory) bool {
	return a.ID == other.ID && a.Summary == other.Summary && a.Severity == other.Severity && a.Malware == other.Malware && slices.Equal(a.Aliases, other.Aliases)
}

// String describes the advisory on one line.
func (a Advisory) String() string {
	return card.Printable(strings.TrimSuffix(a.Label()+": "+a.Summary, ": "))
}

// Label is the id and how grave it is. It has none of the source's prose, so a model may be shown it.
func (a Advisory) Label() string { return a.ID + " (" + a.Rating() + ")" }

// Rating says in a word or two how grave it is.
func (a Advisory) Rating() string {
	switch {
	case a.Malware:
		return "malware"
	case a.Severity == Unknown:
		return "severity unknown"
	}
	return string(a.Severity)
}

func (a Advisory) sharesName(other Advisory) bool {
	return slices.ContainsFunc(a.Names(), func(name string) bool { return name == other.ID || slices.Contains(other.Aliases, name) })
}

// merged returns one advisory for two records of the same flaw.
func (a Advisory) merged(other Advisory) Advisory {
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Aliases, other.Names()))))
	a.Aliases = slices.DeleteFunc(names, func(name string) bool { return name == a.ID })
	a.Summary, a.Severity, a.Malware = cmp.Or(a.Summary, other.Summary), a.Severity.Graver(other.Severity), a.Malware || other.Malware
	return a
}

// Distinct merges those that share an id or alias, and puts the gravest first.
func Distinct(all []Advisory) (distinct []Advisory) {
	for _, a := range all {
		if i := slices.IndexFunc(distinct, a.sharesName); i >= 0 {
			distinct[i] = distinct[i].merged(a)
		} else {
			distinct = append(distinct, a)
		}
	}
	slices.SortStableFunc(distinct, func(a, b Advisory) int { return b.Severity.rank() - a.Severity.rank() })
	return distinct
}
