package trust

import (
	"fmt"
	"iter"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/launch"
)

// SetAdvisories replaces the advisories of the package with a [launch.Package.Name].
func (c *Catalog) SetAdvisories(name string, all advisory.List) {
	if len(all) == 0 {
		delete(c.advisories, name)
		return
	}
	if c.advisories == nil {
		c.advisories = map[string]advisory.List{}
	}
	c.advisories[name] = all
}

// Advisories returns those of some packages, as [advisory.List.Of] does for one.
func (c *Catalog) Advisories(packages ...launch.Package) (all []advisory.Advisory) {
	for _, pkg := range packages {
		all = append(all, c.advisories[pkg.Name()].Of(pkg)...)
	}
	return advisory.Distinct(all)
}

// ServerAdvisories returns those of the packages that a server lists now.
func (c *Catalog) ServerAdvisories(s *Server) []advisory.Advisory {
	if len(c.advisories) == 0 {
		return nil
	}
	return c.Advisories(PackagesOf(s.Launches()...)...)
}

// listsMalware holds even where a person has lifted the revocation, so that no policy approves it.
func (c *Catalog) listsMalware(s *Server) bool {
	return slices.ContainsFunc(c.ServerAdvisories(s), func(a advisory.Advisory) bool { return a.Malware })
}

// MayListMalware reports whether a damaged report of malware names one of a server's packages.
func (c *Catalog) MayListMalware(s *Server) bool {
	return slices.ContainsFunc(PackagesOf(s.Launches()...), func(pkg launch.Package) bool {
		return slices.ContainsFunc(c.advisories[pkg.Name()], func(e advisory.Entry) bool { return e.Malware && e.Unclear })
	})
}

// PackagesOf returns every package that can be recognised in some launches, each launch's own first.
func PackagesOf(launches ...card.Launch) (all []launch.Package) {
	for _, l := range launches {
		if pkg, err := launch.ParsePackage(l.Key); err == nil {
			all = append(all, pkg)
		} else if command, err := launch.ParseCommand(l.Key); err == nil {
			all = append(all, launch.Read(command).Packages...)
		}
		all = append(all, packagesIn(l.Manifest)...)
	}
	return all
}

// ApprovedPackages is [PackagesOf] for all that the approval holds, its earlier releases too.
func (b *Baseline) ApprovedPackages() []launch.Package {
	all := PackagesOf(slices.Concat(b.Coverage.Launches, launchesByKey(b.Coverage.Packages, b.Coverage.Commands))...)
	for _, release := range b.Coverage.Earlier {
		all = append(all, PackagesOf(release.Coverage.Launches...)...)
	}
	return all
}

// Judged yields each organisation whose policy reads advisories, with each package that it has approved.
func (c *Catalog) Judged() iter.Seq2[string, launch.Package] {
	return func(yield func(string, launch.Package) bool) {
		for key, launches := range c.launches {
			if !c.Policy(key.org).readsAdvisories() {
				continue
			}
			for _, a := range launches {
				for _, pkg := range a.runs {
					if !yield(key.org, pkg) {
						return
					}
				}
			}
		}
	}
}

func (p *Policy) readsAdvisories() bool { return p.Require.MaxSeverity != "" || p.Rules != nil }

// advisoriesOf returns those of what a listing would run.
func (c *Catalog) advisoriesOf(m match) []advisory.Advisory {
	switch {
	case m.launch == "" || len(c.advisories) == 0 || m.otherRelease:
		return nil
	case m.approved != nil && m.anyRelease:
		return c.Advisories(unpinnedOf(m.approved.runs)...)
	case m.approved != nil:
		return c.Advisories(m.approved.runs...)
	}
	return c.Advisories(PackagesOf(card.Launch{Key: m.launch})...)
}

// findings returns what a policy's rules and its limit on severity say of a listing.
func (c *Catalog) findings(p *Policy, m match) (all []Finding) {
	if !p.readsAdvisories() {
		return nil
	}
	subject := m.subject()
	subject.Advisories = c.advisoriesOf(m)
	if p.Rules != nil {
		all = p.Rules.Evaluate(subject)
	}
	if limit := p.Require.MaxSeverity; limit != "" && len(subject.Advisories) > 0 && subject.Advisories[0].Severity.Exceeds(limit) {
		return slices.Concat([]Finding{tooGrave(subject.Advisories[0], limit, m.mayRunAnyRelease())}, all)
	}
	return all
}

func (m match) mayRunAnyRelease() bool {
	pkg, _ := PackageOf(card.Launch{Key: m.launch})
	return m.anyRelease || pkg.ID != "" && !pkg.Pinned()
}

func tooGrave(a advisory.Advisory, limit advisory.Severity, anyRelease bool) Finding {
	allowed, what := fmt.Sprintf("no advisory graver than %s", limit), "the release"
	if limit == advisory.None {
		allowed = "no advisory"
	}
	if anyRelease {
		what = "the package, which is not pinned to one release,"
	}
	return Finding{Deny, Reason{ReasonAdvisory, fmt.Sprintf("The policy allows %s, and %s has %s.", allowed, what, a.Label())}}
}

// unpinnedOf returns some packages with the first as it runs where no version is named.
func unpinnedOf(packages []launch.Package) []launch.Package {
	if len(packages) == 0 {
		return nil
	}
	name := packages[0].Name()
	packages = slices.Clone(packages)
	for i := range packages {
		if packages[i].Name() == name {
			packages[i].Version = ""
		}
	}
	return packages
}
