package view

import (
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

func (s *State) applyAdvisories(changed []store.PackageAdvisories) {
	for _, row := range changed {
		s.Catalog.SetAdvisories(row.Package, row.Advisories)
	}
}

// touchJudging marks the allowlists that changed advisories bear on, and no other: a
// sequence number that moved would tell one organisation of another's packages.
func (s *State) touchJudging(changed []store.PackageAdvisories) {
	sequences := make(map[string]int64, len(changed))
	for _, row := range changed {
		sequences[row.Package] = row.Sequence
	}
	for org, pkg := range s.Catalog.Judged() {
		if sequence, found := sequences[pkg.Name()]; found {
			s.touch(s.approved, org, sequence)
			s.stir(org, trust.SubjectKeys{trust.SourceKey(pkg.Name())})
		}
	}
}
