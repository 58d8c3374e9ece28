package trust

import (
	"maps"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// Release is an approval of packages or commands that the server no longer lists,
// because another release has taken their place. It keeps the facts and the terms that
// it was given with, so nothing about a later release changes what it allows.
type Release struct {
	Ruling
	// Coverage has no endpoints, and no earlier releases of its own.
	Coverage Coverage `json:"grant"`
	State    State    `json:"state"`
}

// ReleaseState returns what a [Release] keeps of the version that was approved.
func ReleaseState(approved card.Surface) State {
	approved.Description = ""
	return NewState(approved, approved.Summary(), nil)
}

// MaxReleases is how many earlier releases of one server can stay approved. Each is in
// every host's list.
const MaxReleases = 100

// PackageOf returns the package that a launch runs. It reports false for a program,
// and for a command that cannot be read whole.
func PackageOf(l card.Launch) (launch.Package, bool) {
	if pkg, err := launch.ParsePackage(l.Key); err == nil {
		return pkg, true
	}
	command, _ := launch.ParseCommand(l.Key) // one that does not parse runs no package
	read := launch.Read(command)
	return read.Package, read.Kind == launch.KindPackage
}

// releaseOf is [PackageOf] for a launch that is pinned.
func releaseOf(l card.Launch) (launch.Package, bool) {
	pkg, ok := PackageOf(l)
	return pkg, ok && pkg.Pinned()
}

// ReleasesOf returns the pinned packages that some launches run, each once.
func ReleasesOf(launches []card.Launch) (all []launch.Package) {
	for _, l := range launches {
		if pkg, ok := releaseOf(l); ok && !slices.ContainsFunc(all, sameRelease(pkg)) {
			all = append(all, pkg)
		}
	}
	return all
}

func sameRelease(a launch.Package) func(launch.Package) bool {
	return func(b launch.Package) bool { return a.ID == b.ID && a.SameVersion(b) }
}

// Launches returns the packages and commands that the server lists now, by key alone.
func (s *Server) Launches() []card.Launch { return launchesByKey(s.Packages, s.Commands) }

func launchesByKey(packages, commands []string) (all []card.Launch) {
	for _, line := range commands {
		all = append(all, card.Launch{Key: line, Command: line})
	}
	for _, purl := range packages {
		all = append(all, card.Launch{Key: purl})
	}
	return all
}

func (s *Server) lists(key string) bool {
	return contains(s.Packages, key) || contains(s.Commands, key)
}

// supersedes reports whether the server lists another launch in place of an approved
// one. What an admin describes is only ever a candidate. A publisher's card must still
// list the package, or it has withdrawn it.
func (s *Server) supersedes(approved card.Launch) bool {
	if s.lists(approved.Key) {
		return false
	}
	pkg, pinned := releaseOf(approved)
	return s.Source == SourceAdmin || pinned && slices.ContainsFunc(s.Launches(), func(listed card.Launch) bool {
		other, ok := PackageOf(listed)
		return ok && other.ID == pkg.ID && !other.SameVersion(pkg)
	})
}

// setAside makes a release of the approval's own launches that the server has superseded.
func (b *Baseline) setAside(approved State, s *Server) {
	release := Release{Ruling: b.Ruling, Coverage: b.Coverage, State: approved}
	coverage := &release.Coverage
	coverage.Endpoints, coverage.Headers, coverage.Packages, coverage.Commands, coverage.Earlier, coverage.Retired = nil, nil, nil, nil, nil, nil
	coverage.RetiredBecause = nil
	// A release travels to hosts inside later approvals, so it keeps nothing that is private.
	release.By, release.Note = "", ""
	if release.keepOnly(s.supersedes) {
		b.Coverage.Earlier = slices.Concat([]Release{release}, b.Coverage.Earlier)
	}
}

// keepOnly drops some of the release's launches, and reports whether any is left.
func (r *Release) keepOnly(keep func(card.Launch) bool) bool {
	r.Coverage.Launches = slices.DeleteFunc(slices.Clone(r.Coverage.Launches), func(l card.Launch) bool { return !keep(l) })
	return len(r.Coverage.Launches) > 0
}

// Inherit gives a new approval the releases that stay approved beside it: those of the
// baseline before it that are pinned, have not ended, and are not its own. That
// baseline must have been compared with the server.
func (c *Coverage) Inherit(previous *Baseline, now time.Time) {
	if previous == nil {
		return
	}
	taken := ReleasesOf(c.Launches)
	for _, pkg := range taken {
		// Approving a release again brings it back if it has ended, but does not move an end that is set.
		if at := previous.Coverage.RetiresAt(pkg); at.After(now) {
			c.retire(pkg.String(), at, previous.Coverage.retirementReason(pkg))
		}
	}
	for _, release := range previous.Coverage.Earlier {
		stays := release.keepOnly(func(l card.Launch) bool {
			pkg, pinned := releaseOf(l)
			return pinned && !slices.ContainsFunc(taken, sameRelease(pkg)) && !previous.Coverage.IsRetired(pkg, now)
		})
		if !stays || release.Expired(now) {
			continue
		}
		// Only the latest approval can accept what is not pinned, or it could never take that back.
		release.AllowUnpinned = false
		c.Earlier = append(c.Earlier, release)
		for _, pkg := range ReleasesOf(release.Coverage.Launches) {
			taken = append(taken, pkg)
			if at := previous.Coverage.RetiresAt(pkg); !at.IsZero() {
				c.retire(pkg.String(), at, previous.Coverage.retirementReason(pkg))
			}
		}
	}
}

func (c *Coverage) retire(purl string, at time.Time, reason string) {
	retired, reasons := map[string]time.Time{}, map[string]string{}
	maps.Copy(retired, c.Retired)
	maps.Copy(reasons, c.RetiredBecause)
	retired[purl], reasons[purl] = at, reason
	maps.DeleteFunc(reasons, func(_, reason string) bool { return reason == "" })
	c.Retired, c.RetiredBecause = retired, reasons
}

// RetiresAt returns when the approval of a release ends, or the zero time.
func (c *Coverage) RetiresAt(release launch.Package) time.Time {
	return c.Retired[c.retiredAs(release)]
}

func (c *Coverage) retirementReason(release launch.Package) string {
	return c.RetiredBecause[c.retiredAs(release)]
}

// retiredAs returns the package URL under which a release was retired, or "".
func (c *Coverage) retiredAs(release launch.Package) string {
	for purl := range c.Retired {
		if pkg, err := launch.ParsePackage(purl); err == nil && sameRelease(pkg)(release) {
			return purl
		}
	}
	return ""
}

// IsRetired reports whether the approval of a release has ended.
func (c *Coverage) IsRetired(release launch.Package, now time.Time) bool {
	at := c.RetiresAt(release)
	return !at.IsZero() && !now.Before(at)
}

// ApprovedRelease is one pinned package that an organisation has approved for a server.
type ApprovedRelease struct {
	launch.Package
	// Baseline is the approval as it holds for this release.
	Baseline *Baseline
	// RetiresAt is zero unless the release has been retired, or is going to be.
	RetiresAt time.Time
}

// Releases returns the releases that the approval holds, the newest first.
func (b *Baseline) Releases() (all []ApprovedRelease) {
	add := func(baseline *Baseline, launches []card.Launch) {
		for _, pkg := range ReleasesOf(launches) {
			if !slices.ContainsFunc(all, func(r ApprovedRelease) bool { return sameRelease(pkg)(r.Package) }) {
				all = append(all, ApprovedRelease{pkg, baseline, b.Coverage.RetiresAt(pkg)})
			}
		}
	}
	add(b, b.Coverage.Launches)
	for _, release := range b.Coverage.Earlier {
		add(&Baseline{Ruling: release.Ruling, Coverage: release.Coverage}, release.Coverage.Launches)
	}
	// Where versions have no order, the sort leaves the last approved first.
	slices.SortStableFunc(all, func(x, y ApprovedRelease) int { return launch.Compare(y.Package, x.Package) })
	return all
}
