package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// hostDecisions asks about a server as its hosts would. The verb, "are" or "would be",
// gives the message its tense.
func hostDecisions(s *view.State, org string, server *trust.Server, tally *asked.Tally, now time.Time, verb string) v1.HostDecisions {
	trial := s.Catalog.Trial(server)
	all := onLocators(trial, org, now, verb)
	if !all.Allowed {
		if others := otherReleases(s, org, server, now); len(others) > 0 {
			all.Message += fmt.Sprintf(" That is for the version that the server lists now. These releases %s allowed: %s.", verb, some(others))
		}
	}
	if names := narrowed(server, org); all.Allowed && len(names) > 0 {
		all.Message = fmt.Sprintf("Only hosts that give a named value for {%s} %s allowed to connect.", strings.Join(names, "}, {"), verb)
	}
	if all.Allowed && needsPinning(server, org) {
		all.Message += " An entry that names no exact release needs the guard, which pins it."
	}
	for _, shape := range tally.Shapes(server) {
		// One that only lacks a version is known, and the guard pins it.
		if q, err := (trust.Locator{Command: shape}).Question(); err == nil && trial.Decide(org, q, now).Has(trust.ReasonUnknown) {
			all.StillWanted = append(all.StillWanted, shape)
		}
	}
	if len(all.StillWanted) > 0 {
		if all.Allowed {
			all.Message = "The approval covers only some ways to start it."
		}
		all.Message += fmt.Sprintf(" Hosts that ask for %s %s refused, and that stays in the queue.", some(paging.Map(all.StillWanted, card.Quote)), verb)
	}
	return all
}

// narrowed returns a local server's placeholders that allow only some values. What hosts
// put there is not kept, so nothing shows whether those that asked have one of them.
func narrowed(server *trust.Server, org string) []string {
	baseline := server.Baseline(org)
	if baseline == nil || len(server.Endpoints) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(baseline.Values)), func(name string) bool { return !baseline.Narrows(name) })
}

func needsPinning(server *trust.Server, org string) bool {
	baseline := server.Baseline(org)
	return baseline != nil && !baseline.AllowUnpinned && len(server.Endpoints) == 0 && len(baseline.Releases()) > 0
}

func otherReleases(s *view.State, org string, server *trust.Server, now time.Time) (allowed []string) {
	if server.Baseline(org) == nil {
		return nil
	}
	listed := trust.ReleasesOf(server.Launches())
	for _, release := range server.Baseline(org).Releases() {
		if !slices.Contains(listed, release.Package) && s.Catalog.DecideRelease(org, server, release.Package, now).Verdict == trust.Allow {
			allowed = append(allowed, card.Quote(release.Version))
		}
	}
	return allowed
}

func onLocators(trial *trust.Trial, org string, now time.Time, verb string) v1.HostDecisions {
	all := v1.HostDecisions{Decisions: []v1.HostDecision{}}
	var refused []v1.HostDecision
	for locator, d := range trial.ForHosts(org, now) {
		if locator == (trust.Locator{}) {
			all.Message = "The server lists no URL, package or command, so no host can ask for it."
			return all
		}
		decision := v1.HostDecision{Locator: locator, Verdict: d.Verdict, WouldBe: d.WouldBe, Reasons: d.Reasons}
		all.Decisions = append(all.Decisions, decision)
		if d.Enforced() != trust.Allow {
			refused = append(refused, decision)
		}
	}
	all.Allowed = len(refused) == 0
	switch {
	case all.Allowed:
		all.Message = fmt.Sprintf("Hosts %s allowed to connect.", verb)
	case refused[0].WouldBe != "":
		all.Message = fmt.Sprintf("Hosts %s allowed to use %s only because the policy monitors. %s", verb, card.Quote(refused[0].String()), causes(refused[0]))
	case len(refused) == len(all.Decisions):
		all.Message = fmt.Sprintf("Hosts %s refused (%s). %s", verb, refused[0].Verdict, causes(refused[0]))
	default:
		all.Message = fmt.Sprintf("Hosts %s refused at %d of the server's %d URLs, packages and commands, such as %s. %s",
			verb, len(refused), len(all.Decisions), card.Quote(refused[0].String()), causes(refused[0]))
	}
	return all
}

// causes joins the reasons that hold a host back.
func causes(d v1.HostDecision) string {
	var messages []string
	for _, reason := range d.Reasons {
		if !reason.IsNote() {
			messages = append(messages, reason.Message)
		}
	}
	return strings.Join(messages, " ")
}
