package wanted

import (
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// start is the launch that a wanted one joins. It is approved, or is the wanted one
// itself: what is only listed, such as a rejected candidate, must not be approved with it.
type start struct {
	shown *launch.Launch
	terms trust.Terms
	// byPackage means that its approval also answers hosts that ask by package.
	byPackage bool
}

// startingPoint returns the approved launch that is like the asked one: of the same release,
// or else of the newest that has one.
func startingPoint(server *trust.Server, org string, asked *launch.Launch, release launch.Package, now time.Time) start {
	starts := approvedLike(server, org, asked)
	starts = slices.DeleteFunc(starts, func(s start) bool {
		return s.terms.Expired(now) || server.Baseline(org).Coverage.IsRetired(s.shown.Package, now)
	})
	if len(starts) == 0 {
		return start{shown: asked}
	}
	return starts[max(0, slices.IndexFunc(starts, func(s start) bool { return s.shown.Package == release }))]
}

// approvedLike returns a server's approved launches that are like the asked one, those of
// the newest release first.
func approvedLike(server *trust.Server, org string, asked *launch.Launch) (all []start) {
	if server == nil || server.Baseline(org) == nil {
		return nil
	}
	add := func(approval *trust.Baseline, runs func(launch.Package) bool) {
		launches := approval.Coverage.Launches
		byPackage := slices.ContainsFunc(launches, func(l card.Launch) bool { return l.Key != l.Command })
		for _, l := range launches {
			if own, err := read(l.Command); err == nil && runs(own.Package) && isLike(own, asked) {
				all = append(all, start{own, approval.Terms, byPackage})
			}
		}
	}
	for _, release := range server.Baseline(org).Releases() {
		add(release.Baseline, func(pkg launch.Package) bool { return pkg == release.Package })
	}
	add(server.Baseline(org), func(pkg launch.Package) bool { return !pkg.Pinned() })
	return all
}

// isLike reports whether two launches differ in their release and arguments at most.
func isLike(own, asked *launch.Launch) bool {
	rule, err := launch.NewRule(own.Command, launch.Terms{Args: []string{trust.AnyValue}})
	return err == nil && slices.Contains([]launch.MismatchKind{launch.MismatchNone, launch.MismatchValue}, rule.Match(asked).What)
}

// runnerOf returns the server that lists a launch like the asked one, or nil. It prefers one
// that has such a launch approved, and among those one with the very release.
func runnerOf(servers []*trust.Server, org string, asked *launch.Launch) (runner *trust.Server) {
	best := 0
	for _, server := range servers {
		listsLike := slices.ContainsFunc(server.Launches(), func(l card.Launch) bool {
			own, err := read(l.Key)
			return err == nil && isLike(own, asked)
		})
		if !listsLike {
			continue
		}
		fit := 1
		for _, approved := range approvedLike(server, org, asked) {
			fit = max(fit, 2)
			if approved.shown.Package == asked.Package {
				fit = 3
			}
		}
		if fit > best {
			runner, best = server, fit
		}
	}
	return runner
}
