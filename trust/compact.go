package trust

import (
	"slices"

	"github.com/carded-mcp/carded/card"
)

// Compact makes what was just read of a server take less memory: its state, if that was,
// and the baselines of some organisations, in sorted order. It says the same
// afterwards. An approval mostly repeats its server, so the two share what is alike,
// which also leaves a decision fewer places to look.
func (s *Server) Compact(state bool, orgs []string) {
	if state {
		s.Tools = slices.Clone(s.Tools) // decoding leaves room to grow
		for i, confirmed := range s.Confirmed[:min(len(s.Confirmed), len(s.Endpoints))] {
			s.Confirmed[i] = card.Reuse(s.Endpoints[i].URL, confirmed)
		}
	}
	for i := range s.Baselines {
		baseline := &s.Baselines[i]
		if !contains(orgs, baseline.Org) {
			continue
		}
		coverage := &baseline.Coverage
		baseline.ServerID, coverage.Name, coverage.Version = s.ID, card.Reuse(s.Name, coverage.Name), card.Reuse(s.Version, coverage.Version)
		share(&coverage.Endpoints, s.Confirmed)
		share(&coverage.Packages, s.Packages)
		share(&coverage.Commands, s.Commands)
		for j, tool := range s.Tools[:min(len(s.Tools), len(coverage.AllowedTools))] {
			coverage.AllowedTools[j].Name = card.Reuse(tool.Name, coverage.AllowedTools[j].Name)
		}
	}
}

func share(list *[]string, original []string) {
	if len(original) > 0 && slices.Equal(*list, original) {
		*list = original
	}
}
