package policy

import (
	"fmt"
	"strings"
)

// Mistake is something wrong at one place in a policy.
type Mistake struct {
	// Line and Column count from 1, and are zero if unknown.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Path leads to the place, as in rules[0].deny.
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Place says where the mistake is, or is empty if that is the whole policy.
func (m Mistake) Place() string {
	switch {
	case m.Line == 0:
		return m.Path
	case m.Column == 0:
		return fmt.Sprintf("line %d", m.Line)
	}
	return strings.TrimSuffix(fmt.Sprintf("line %d, column %d: %s", m.Line, m.Column, m.Path), ": ")
}

func (m Mistake) String() string { return strings.TrimPrefix(m.Place()+": "+m.Message, ": ") }

// Mistakes is every mistake in a policy, in the order of the text.
type Mistakes []Mistake //nolint:errname // it is read as a list more often than as an error

func (all Mistakes) Error() string {
	lines := make([]string, len(all))
	for i, mistake := range all {
		lines[i] = mistake.String()
	}
	return strings.Join(lines, "; ")
}
