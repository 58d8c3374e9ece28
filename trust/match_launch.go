package trust

import (
	"fmt"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

var (
	unpinned = Reason{ReasonUnpinned, "The package is not pinned to one version, and the approval does not accept that."}
	unlisted = Reason{ReasonDelisted, "The server no longer lists this way of running it."}
)

func (a *approvedLaunch) match(objection Reason) match {
	if !a.server.lists(a.Key) {
		objection = unlisted
	}
	return match{server: a.server, baseline: a.baseline, launch: a.Key, covered: true, objection: objection, approved: a}
}

// matchCommand reports false for a command that is another launch: one of another
// release or program, or with other options or arguments.
func (a *approvedLaunch) matchCommand(asked *launch.Launch) (match, bool) {
	if a.rule == nil {
		return match{}, false
	}
	objection, ok := a.releaseObjection(asked)
	if !ok {
		return match{}, false
	}
	switch mismatch := a.rule.Match(asked); mismatch.What {
	case launch.MismatchNone:
	case launch.MismatchValue: // the value may be a credential, so only its name is repeated
		objection = Reason{ReasonValueNotApproved, fmt.Sprintf("The approval does not allow this value for %s.", card.Quote(mismatch.Name))}
	case launch.MismatchEnv:
		objection = envObjection(mismatch.Name)
	default:
		return match{}, false
	}
	m := a.match(objection)
	m.anyRelease = asked.Unpinned && objection.Code == "" && !asked.Package.Pinned()
	return m, true
}

// releaseObjection reports false for a command that cannot mean this release.
func (a *approvedLaunch) releaseObjection(asked *launch.Launch) (Reason, bool) {
	approved := a.rule.Launch()
	// What an approval from before pinning accepted as unpinned is only what it showed.
	accepts, isLiteral := a.baseline.AllowUnpinned, a.baseline.isLiteral()
	switch want, have := asked.Package, approved.Package; {
	case asked.Kind != launch.KindPackage || sameVersionText(want, have):
		if !asked.Unpinned {
			return Reason{}, true
		}
	case have.Pinned() && a.fits(want):
		accepts = accepts && !isLiteral
	case have.Pinned() || isLiteral || !have.Fits(want) && want.Pinned():
		return Reason{}, false
	case !want.Pinned() && !isNewest(have): // another tag or range than the approved one
		return Reason{}, false
	}
	if accepts {
		return Reason{}, true
	}
	return unpinned, true
}

func isNewest(p launch.Package) bool { return p.Version == "" || p.Version == "latest" }

func sameVersionText(a, b launch.Package) bool {
	return a.Version == b.Version || isNewest(a) && isNewest(b) || a.Pinned() && b.Pinned() && a.SameVersion(b)
}

// fits reports whether the guard may run this release for a package as it was asked
// for. An image's tag fits the digest that it was approved with.
func (a *approvedLaunch) fits(asked launch.Package) bool {
	return a.pkg.Pinned() && (asked.Fits(a.pkg) || slices.Contains(a.rule.Launch().Packages, asked))
}

func (a *approvedLaunch) matchPackage(asked launch.Package) match {
	switch {
	case a.pkg.Pinned() && asked.Pinned() && !a.pkg.SameVersion(asked):
		// The release that is asked for may be the candidate, so the answer has its changes.
		objection := Reason{ReasonNotApproved, fmt.Sprintf("The version %s of the package is approved, and this one is not.", card.Quote(a.pkg.Version))}
		return match{server: a.current, baseline: a.current.Baseline(a.baseline.Org), launch: a.Key, covered: true, otherRelease: true, objection: objection}
	case a.pkg.Pinned() && asked.Pinned(), a.Hashed && asked == a.pkg, a.baseline.AllowUnpinned:
		m := a.match(Reason{})
		m.anyRelease = !asked.Pinned()
		return m
	}
	return a.match(unpinned)
}

// matchAsListed is the match of the launch itself, whatever its arguments.
func (a *approvedLaunch) matchAsListed() match {
	if a.isPackage() {
		return a.matchPackage(a.pkg)
	}
	if a.rule != nil && a.rule.Launch().Unpinned && !a.baseline.AllowUnpinned {
		return a.match(unpinned)
	}
	return a.match(a.lacksValues())
}

// lacksValues objects if the approval can allow no command, because a placeholder
// needs values that the terms do not name.
func (a *approvedLaunch) lacksValues() (objection Reason) {
	if a.rule == nil {
		return objection
	}
	for _, sample := range a.rule.Samples() {
		m, ok := a.matchCommand(new(launch.Read(sample)))
		if !ok || m.objection.Code != ReasonValueNotApproved {
			return Reason{}
		}
		objection = m.objection
	}
	return objection
}

// objectToEnv objects to the first variable that changes what code runs, and that the
// approval does not name. That outranks being unpinned, which the guard would mend.
func (m *match) objectToEnv(names []string) {
	if !m.covered || m.objection.Code != "" && m.objection != unpinned {
		return
	}
	for _, name := range names {
		if launch.ChangesCode(name) && !m.baseline.namesVariable(name) {
			m.objection = envObjection(name)
			return
		}
	}
}

func envObjection(name string) Reason {
	return Reason{ReasonEnvNotApproved, fmt.Sprintf("It sets %s, which changes what code runs, and the approval does not name that.", card.Quote(name))}
}

// explainUnknown says how a command differs from the nearest that is approved, if any is.
func (c *Catalog) explainUnknown(org string, asked *launch.Launch) []Reason {
	var nearest launch.Mismatch
	var found *approvedLaunch
	for _, a := range c.launches[launchKey{org, sourceOf(asked)}] {
		if a.rule == nil {
			continue
		}
		mismatch := a.rule.Match(asked)
		if mismatch.What == launch.MismatchSource {
			continue
		}
		if _, ok := a.releaseObjection(asked); !ok {
			mismatch = launch.Mismatch{What: launch.MismatchSource}
		}
		if found == nil || mismatch.What > nearest.What {
			nearest, found = mismatch, a
		}
	}
	if found == nil {
		return unknown
	}
	what := map[launch.MismatchKind]string{
		launch.MismatchSource: "this release", launch.MismatchProgram: "this program of it",
		launch.MismatchOption: "these options of its launcher", launch.MismatchArgs: "these arguments",
	}[nearest.What]
	if nearest.What == launch.MismatchOption && nearest.Name != "" {
		what += ": " + card.Quote(nearest.Name) + " differs"
	}
	return []Reason{{ReasonUnknown, fmt.Sprintf("%s is approved, but not %s.", card.Quote(found.baseline.Coverage.Name), what)}}
}

func (m *match) objectIfRetired(now time.Time) {
	if a := m.approved; a != nil && !a.retiresAt.IsZero() && !now.Before(a.retiresAt) && m.objection.Code == "" {
		m.objection = Reason{ReasonRetired, because(fmt.Sprintf("The release %s was retired at %s", card.Quote(a.pkg.Version), Timestamp(a.retiresAt)), a.retiredBecause)}
	}
}
