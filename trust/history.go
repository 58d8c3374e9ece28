package trust

import (
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/launch"
)

// Keep returns the histories that give the revocation its reach even once their servers are
// gone. They have no query of a URL, and no secret of a command.
func (r *Revocation) Keep(histories []History) (kept []History) {
	if !r.LiftedAt.IsZero() && r.Org != "" {
		return nil // it reaches nothing, and is no secret from those who can see it
	}
	seen := map[string]bool{}
	for _, h := range histories {
		if h.Owner != "" && !r.HoldsFor(h.Owner) {
			continue
		}
		h.Origin, h.Sequence = withoutQuery(h.Origin), 0
		h.Listed, h.Confirmed, h.Commands = distinct(h.Listed, withoutQuery), distinct(h.Confirmed, withoutQuery), distinct(h.Commands, withoutSecrets)
		if key := fmt.Sprint(h); !seen[key] {
			kept, seen[key] = append(kept, h), true
		}
	}
	return kept
}

func distinct(all []string, clean func(string) string) (cleaned []string) {
	for _, item := range all {
		cleaned = append(cleaned, clean(item))
	}
	slices.Sort(cleaned)
	return slices.Compact(cleaned)
}

func withoutSecrets(line string) string {
	command, err := launch.ParseCommand(line)
	if err != nil {
		return line
	}
	return launch.Redact(command).String()
}
