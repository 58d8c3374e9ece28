package review

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/trust"
)

// launchRemarks says what the approval means for a local server's commands and for its
// other releases.
func (d *draft) launchRemarks(now time.Time) (remarks []string) {
	remark := func(format string, args ...any) { remarks = append(remarks, fmt.Sprintf(format, args...)) }
	rules, err := d.rules()
	if err != nil {
		remark("These terms cannot be approved: %s.", failure.Explain(err).Message)
	}
	for _, rule := range rules {
		shown, names := rule.Launch(), rule.Placeholders()
		if rule.Match(shown).What == launch.MismatchArgs {
			remark("The terms' arguments take the place of those in %s, which is then not allowed itself.", card.Quote(shown.Command.String()))
		}
		if open := except(names, rule.Named()); len(open) > 0 {
			remark("No values are named for {%s}. In an argument, that allows any word but an option.", strings.Join(open, "}, {"))
		}
		for _, name := range names {
			if d.terms.Narrows(name) {
				remark("A host is refused unless its {%s} is a value that is named. Hosts' own values are not kept, so they cannot be checked here.", name)
			}
		}
	}
	if d.compared == nil {
		return slices.Compact(remarks)
	}
	if d.compared.ID != d.baseline().ID {
		remark("The changes are those since the approved release %s.", versionsOf(trust.ReleasesOf(d.compared.Coverage.Launches)))
	}
	if len(d.unseenTools().AllowedTools) > 0 {
		remark("This version has not been probed. The tools that were approved before stay allowed where their text is unchanged, and a guard reports the rest.")
	}
	approved := d.approved(now)
	var staying []launch.Package
	for _, release := range approved.Releases() {
		if release.Baseline != &approved {
			staying = append(staying, release.Package)
		} else if !release.RetiresAt.IsZero() {
			remark("The release %s still retires at %s.", card.Quote(release.Version), trust.Timestamp(release.RetiresAt))
		}
	}
	if len(staying) > 0 {
		remark("Approved too, on their own terms, unless they are retired or revoked: %s.", versionsOf(staying))
	}
	if ended := d.endedLaunches(); len(ended) > 0 {
		remark("No longer approved, since this takes their place: %s.", some(ended))
	}
	return slices.Compact(remarks)
}

// endedLaunches returns the baseline's own launches that the approval neither has nor keeps.
func (d *draft) endedLaunches() (ended []string) {
	kept := slices.Clone(d.coverage.Launches)
	for _, release := range d.coverage.Earlier {
		kept = append(kept, release.Coverage.Launches...)
	}
	for _, l := range d.baseline().Coverage.Launches {
		if !slices.ContainsFunc(kept, func(other card.Launch) bool { return other.Key == l.Key }) {
			ended = append(ended, card.Quote(l.Key))
		}
	}
	return ended
}

func versionsOf(packages []launch.Package) string {
	return some(paging.Map(packages, func(pkg launch.Package) string { return card.Quote(pkg.Version) }))
}
