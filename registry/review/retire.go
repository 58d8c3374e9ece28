package review

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Retire ends the approval of one of a server's releases, now or at a time. A time that
// has not come yet can be moved by retiring the release again. Like a withdrawal it
// names no review.
func (r *Reviewer) Retire(ctx context.Context, actor access.Actor, org, serverID string, request v1.RetirementRequest) (v1.RulingResult, error) {
	apply := func(_ *store.Tx, m *material) (effect, error) {
		now := r.view.Now()
		release, err := m.releaseNamed(request.Version)
		switch {
		case err != nil:
			return effect{}, err
		case m.baseline().Coverage.IsRetired(release.Package, now):
			return effect{}, failure.New(failure.Conflict, "that release was retired at %s", trust.Timestamp(release.RetiresAt))
		case request.At.UTC().Year() > lastYear:
			return effect{}, failure.New(failure.Invalid, "at must be in the year %d at the latest", lastYear)
		case request.At.After(now):
			return effect{retired: release.String(), retiresAt: request.At}, nil
		}
		// A host whose clock is a little behind must not go on with it.
		return effect{retired: release.String(), retiresAt: now.Truncate(time.Minute)}, nil
	}
	return r.ruleAndTell(ctx, actor, org, proposal{
		outcome: trust.Retired, reviewed: v1.Reviewed{ServerID: serverID}, terms: trust.Terms{ExpiresAt: request.At},
		note: request.Note, reason: request.Reason, release: request.Version, apply: apply,
	})
}

// lastYear keeps a time within what RFC 3339 can write in every zone.
const lastYear = 9998

// minHashDigits is how much of a digest or a commit names it.
const minHashDigits = 12

// releaseNamed finds an approved release by its version or package URL.
func (m *material) releaseNamed(name string) (trust.ApprovedRelease, error) {
	all, digits := m.approvedReleases(), strings.TrimPrefix(name, "sha256:")
	named := slices.DeleteFunc(slices.Clone(all), func(r trust.ApprovedRelease) bool {
		if pkg, err := launch.ParsePackage(name); err == nil {
			return pkg.ID != r.ID || !pkg.SameVersion(r.Package)
		}
		isStartOfHash := len(digits) >= minHashDigits && strings.HasPrefix(strings.TrimPrefix(r.Version, "sha256:"), digits)
		return !isStartOfHash && !r.SameVersion(launch.Package{ID: r.ID, Version: name})
	})
	list := func(releases []trust.ApprovedRelease) string {
		return some(paging.Map(releases, func(r trust.ApprovedRelease) string { return r.String() }))
	}
	switch {
	case len(all) == 0:
		return trust.ApprovedRelease{}, failure.New(failure.Conflict, "the server has no approved release of a package")
	case len(named) == 0:
		return trust.ApprovedRelease{}, failure.New(failure.NotFound, "%s is not among the approved releases, which are %s", card.Quote(name), list(all))
	case len(named) > 1:
		return trust.ApprovedRelease{}, failure.New(failure.Invalid, "name the release by its package URL, since that version is one of %s", list(named))
	}
	return named[0], nil
}

// afterRetirement says what hosts get for the retired release, and what a guard can go on with.
func afterRetirement(s *view.State, server *trust.Server, retirement trust.Ruling, now time.Time) v1.HostDecisions {
	all, org := v1.HostDecisions{Decisions: []v1.HostDecision{}}, retirement.Org
	retired, _ := launch.ParsePackage(retirement.Release) // we wrote it
	var others []string
	if baseline := server.Baseline(org); baseline != nil {
		for _, release := range baseline.Releases() {
			d := s.Catalog.DecideRelease(org, server, release.Package, now)
			all.Decisions = append(all.Decisions, v1.HostDecision{Locator: trust.Locator{Package: release.String()}, Verdict: d.Verdict, Reasons: d.Reasons})
			if release.Package == retired {
				all.Allowed = d.Verdict == trust.Allow
			} else if d.Verdict == trust.Allow {
				others = append(others, card.Quote(release.Version))
			}
		}
	}
	all.Message = fmt.Sprintf("This server's approval no longer allows the release %s.", card.Quote(retired.Version))
	if all.Allowed {
		all.Message = fmt.Sprintf("Hosts can use the release %s until %s.", card.Quote(retired.Version), trust.Timestamp(retirement.ExpiresAt))
	}
	if len(others) == 0 {
		all.Message += " It has no other release that is allowed."
	} else {
		all.Message += fmt.Sprintf(" Still allowed: %s.", some(others))
	}
	if s.Catalog.Policy(org).Monitor {
		all.Message += " The policy only monitors, so no host is refused."
	}
	return all
}
