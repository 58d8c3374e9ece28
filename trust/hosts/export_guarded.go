package hosts

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/carded-mcp/carded/card"
)

// Guarded asks for a list that admits wrapped entries, whatever their servers, and leaves
// the decision on those to the guard.
type Guarded struct {
	// Programs are the absolute paths that carded has on the machines, by default [UsualProgram].
	Programs []string
	// Names are those of users' entries, for a host that matches names. The approved
	// servers' own names are listed anyway.
	Names []string
}

// UsualProgram is where the recipes for a fleet expect carded on Linux and macOS.
const UsualProgram = "/usr/local/bin/carded"

// The limits of a [Guarded].
const (
	MaxEntryNames = 300
	maxNameBytes  = 128
	maxPrograms   = 10
	maxPathBytes  = 1024
)

// absolute matches a path on any system, since the registry need not run on the hosts'.
var absolute = regexp.MustCompile(`^(/|[A-Za-z]:[\\/]|\\\\).*[^\\/]$`)

func (g *Guarded) check(h *Host) error {
	switch {
	case len(g.Programs) > maxPrograms:
		return fmt.Errorf("it takes at most %d paths of carded", maxPrograms)
	case len(g.Programs) > 1 && (h.Export == &codexExport || h.Export == &bobExport):
		return fmt.Errorf("%s has one command for each name: export once for each path of carded", h.Name)
	case len(g.Names) > MaxEntryNames:
		return fmt.Errorf("it takes at most %d further names", MaxEntryNames)
	case len(g.Names) > 0 && !h.Export.ByName:
		return fmt.Errorf("the export for %s has no use for further names", h.Name)
	}
	for _, program := range g.Programs {
		switch {
		case !absolute.MatchString(program) || len(program) > maxPathBytes:
			return fmt.Errorf("%s is not an absolute path of at most %d bytes, such as %s", card.Quote(program), maxPathBytes, UsualProgram)
		case !isLiteral(program):
			return fmt.Errorf("%s cannot be listed: %w", card.Quote(program), errNotLiteral)
		}
	}
	for _, name := range g.Names {
		if err := CheckEntryName(name); err != nil {
			return fmt.Errorf("the name %s cannot be listed: %w", card.Quote(name), err)
		}
	}
	return nil
}

// CheckEntryName says why the name of a user's entry cannot go into a list, if that is so.
func CheckEntryName(name string) error {
	switch {
	case name == "" || len(name) > maxNameBytes:
		return fmt.Errorf("it must have from 1 to %d bytes", maxNameBytes)
	case name == NoServer:
		return errors.New("it is reserved")
	case !isLiteral(name):
		return errNotLiteral
	}
	return nil
}

// guardedNames returns each name under which a wrapped entry is admitted. They include those
// of the list that is not guarded, so that no entry has to be renamed when the one replaces the other.
func (w *writer) guardedNames() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.allowedNames(), w.Guardable, w.guarded.Names))))
}
