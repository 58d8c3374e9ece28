package trust

import (
	"maps"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// approvedLaunch is one package or command as one organisation's approval holds it.
type approvedLaunch struct {
	card.Launch
	// server and baseline are those of its own release.
	server   *Server
	baseline *Baseline
	// current is the server as it is now.
	current *Server
	// rule is nil if no command starts it.
	rule *launch.Rule
	// pkg is zero unless it runs a package.
	pkg            launch.Package
	retiresAt      time.Time
	retiredBecause string
	// listed are the packages that its release lists, and those that its settings name.
	listed []launch.Package
	// runs are those in the launch itself, as [PackagesOf] gives them.
	runs []launch.Package
}

// launchKey finds an organisation's approved launches by [sourceOf].
type launchKey struct{ org, source string }

// sourceOf is the same for a rule and for every launch that it matches. What matches
// word for word may have a placeholder in any word but the first.
func sourceOf(l *launch.Launch) string {
	if l.Kind == launch.KindOpaque || l.Kind == launch.KindBridge {
		return l.Command[0]
	}
	return l.Source
}

// approvedLaunches returns all that a baseline holds, the last approved first.
func approvedLaunches(s *Server, baseline *Baseline) (all []*approvedLaunch) {
	add := func(server *Server, of *Baseline, launches []card.Launch) {
		listed := server.listedPackages()
		for _, l := range launches {
			a := &approvedLaunch{Launch: l, server: server, baseline: of, current: s, listed: slices.Concat(listed, packagesIn(l.Manifest)), runs: PackagesOf(l)}
			a.rule, _ = of.RuleFor(l) // terms that give no rule were refused when they were sent
			if pkg, ok := PackageOf(l); ok {
				a.pkg, a.retiresAt = pkg, baseline.Coverage.RetiresAt(pkg)
				a.retiredBecause = baseline.Coverage.retirementReason(pkg)
			}
			all = append(all, a)
		}
	}
	own := baseline.Coverage.Launches
	if baseline.Coverage.lacksLaunches() { // it comes from a list that an earlier registry signed
		own = launchesByKey(baseline.Coverage.Packages, baseline.Coverage.Commands)
	}
	add(s, baseline, slices.DeleteFunc(slices.Clone(own), baseline.hasSetAside))
	for _, release := range baseline.Coverage.Earlier {
		server := s.asOf(release)
		add(server, &server.Baselines[0], release.Coverage.Launches)
	}
	return all
}

func packagesIn(m *card.Manifest) []launch.Package {
	if m == nil {
		return nil
	}
	command, _ := m.Command() // even inexact words show what it may download
	return launch.Read(command).Packages
}

func (b *Baseline) hasSetAside(l card.Launch) bool {
	return slices.ContainsFunc(b.Coverage.Earlier, func(r Release) bool {
		return r.ID == b.ID && r.Number == b.Number && slices.ContainsFunc(r.Coverage.Launches, func(other card.Launch) bool { return other.Key == l.Key })
	})
}

// asOf returns the server with an earlier release's facts and approval in place of its own.
func (s *Server) asOf(release Release) *Server {
	earlier := *s
	earlier.Number, earlier.State, earlier.earlier = release.Number, release.State, true
	earlier.Baselines, earlier.Rejections = []Baseline{{Ruling: release.Ruling, Coverage: release.Coverage}}, nil
	if s.revision != 0 {
		earlier.revision = revisions.Add(1)
	}
	return &earlier
}

func (s *Server) listedPackages() (all []launch.Package) {
	for _, purl := range s.Packages {
		if pkg, err := launch.ParsePackage(purl); err == nil {
			all = append(all, pkg)
		}
	}
	return all
}

// RuleFor returns which commands the approval allows for one of its launches, or nil
// if no command starts that.
func (b *Baseline) RuleFor(l card.Launch) (*launch.Rule, error) {
	if l.Command == "" {
		return nil, nil
	}
	command, err := launch.ParseCommand(l.Command)
	switch {
	case err != nil:
		return nil, err
	case b.isLiteral():
		return launch.LiteralRule(command), nil
	}
	terms := launch.Terms{Args: b.Args, Env: b.Env, Values: b.Values}
	if len(terms.Args) == 0 && l.Args != "" {
		terms.Args = []string{l.Args}
	}
	if len(l.Choices) > 0 { // values that an admin names take their place
		terms.Values = maps.Clone(l.Choices)
		maps.Copy(terms.Values, b.Values)
	}
	return launch.NewRule(command, terms)
}

func (b *Baseline) isLiteral() bool { return b.Coverage.Literal || b.Coverage.lacksLaunches() }

func (a *approvedLaunch) isPackage() bool { return a.Command != a.Key }

// sources returns the keys under which questions find the launch.
func (a *approvedLaunch) sources() (all []string) {
	if a.rule != nil {
		all = append(all, sourceOf(a.rule.Launch()))
	}
	if a.isPackage() && !slices.Contains(all, a.pkg.ID) {
		all = append(all, a.pkg.ID)
	}
	return all
}

// indexLaunches adds or removes what one baseline holds.
func (c *Catalog) indexLaunches(s *Server, baseline *Baseline, present bool) {
	if len(baseline.Coverage.Packages)+len(baseline.Coverage.Commands)+len(baseline.Coverage.Launches)+len(baseline.Coverage.Earlier) == 0 {
		return
	}
	if c.launches == nil {
		c.launches = map[launchKey][]*approvedLaunch{}
	}
	for _, a := range approvedLaunches(s, baseline) {
		for _, source := range a.sources() {
			key := launchKey{baseline.Org, source}
			if present {
				c.launches[key] = append(c.launches[key], a)
				continue
			}
			c.launches[key] = slices.DeleteFunc(c.launches[key], func(other *approvedLaunch) bool { return other.server.ID == s.ID })
			if len(c.launches[key]) == 0 {
				delete(c.launches, key)
			}
		}
	}
}

// ApprovesPackage reports whether an organisation has approved some release of a package.
func (c *Catalog) ApprovesPackage(org, id string) bool {
	return len(c.launches[launchKey{org, id}]) > 0
}

// ApprovedPackages returns the sorted ids of all such packages.
func (c *Catalog) ApprovedPackages(org string) (ids []string) {
	for key, approved := range c.launches {
		if key.org == org && len(approved) > 0 && approved[0].pkg.ID == key.source {
			ids = append(ids, key.source)
		}
	}
	slices.Sort(ids)
	return ids
}
