package trust

import (
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Supposition compares the decisions with a revocation and without it, whether or not it
// is in force. It holds the other revocations as they were when it was made.
type Supposition struct {
	revocation *Revocation
	// alone holds nothing but the revocation.
	with, without, alone revocations
	// addresses are those that it denies under any listing.
	addresses []card.Address
	// domains are those of every endpoint that it may deny, and starts says whether it may
	// deny a launch.
	domains []string
	starts  bool
	// originsDomain saves parsing every server's origin.
	originsDomain string
	// endpointsSite is the site of a revoked endpoint.
	endpointsSite string
}

// Suppose returns a supposition about a revocation and its repeats.
func (c *Catalog) Suppose(r *Revocation) *Supposition {
	inForce := *r
	inForce.LiftedAt = time.Time{}
	sup := &Supposition{revocation: &inForce, without: c.revoked.clone()}
	for _, repeat := range c.revoked.repeatsOf(r) {
		sup.without.index(repeat, false)
	}
	sup.with = sup.without.clone()
	sup.with.index(&inForce, true)
	sup.alone.index(&inForce, true)
	denied := slices.Concat(r.Addresses, []string{r.Endpoint, r.Origin})
	for _, borrowed := range r.Borrowed {
		denied = append(denied, borrowed.Address)
	}
	for _, text := range denied {
		if pattern, err := card.ParsePattern(text); err == nil {
			sup.domains = append(sup.domains, pattern.Domain())
			if address, concrete := pattern.Address(); concrete {
				sup.addresses = append(sup.addresses, address)
			}
		}
	}
	origin, _ := card.ParseAddress(r.Origin)
	sup.originsDomain = origin.Domain()
	sup.endpointsSite = siteAt(r.Endpoint)
	sup.starts = r.Package != "" || len(r.Launches) > 0
	if r.Endpoint+r.Package == "" {
		sup.addWhatNamedServersList(c)
	}
	sup.domains = slices.Compact(slices.Sorted(slices.Values(sup.domains)))
	return sup
}

// addWhatNamedServersList matters to other servers too, since a revoked listing can deny
// what another also lists.
func (sup *Supposition) addWhatNamedServersList(c *Catalog) {
	for _, s := range c.ordered {
		if sup.mayName(s) {
			sup.starts = sup.starts || s.hasLaunches()
			for _, endpoint := range s.Endpoints {
				sup.domains = append(sup.domains, endpoint.Pattern().Domain())
			}
		}
	}
}

func (sup *Supposition) mayName(s *Server) bool {
	switch r := sup.revocation; {
	case r.Signer != nil:
		return slices.ContainsFunc(s.Signatures, r.coversSignature) || s.hasEarlierReleases()
	case r.Origin != "":
		return strings.Contains(s.Origin, sup.originsDomain) && r.coversOrigin(s.Origin)
	default:
		return r.ServerID == s.ID || r.Versions[s.ID] > 0
	}
}

func (s *Server) hasEarlierReleases() bool {
	return slices.ContainsFunc(s.Baselines, func(b Baseline) bool { return len(b.Coverage.Earlier) > 0 })
}

func (s *Server) hasLaunches() bool {
	return len(s.Packages)+len(s.Commands) > 0 || s.hasEarlierReleases()
}

// MayTouch is a quick test that passes every server whose decisions the revocation changes.
func (sup *Supposition) MayTouch(s *Server) bool {
	mentions := func(url string) bool {
		return strings.Contains(url, "{") || slices.ContainsFunc(sup.domains, func(domain string) bool { return strings.Contains(url, domain) })
	}
	mayBridge := slices.ContainsFunc(s.Commands, func(command string) bool { return strings.Contains(command, "://") }) ||
		slices.ContainsFunc(s.Baselines, func(b Baseline) bool { return len(b.Args)+len(b.Values) > 0 })
	return sup.mayName(s) || mayBridge || sup.starts && s.hasLaunches() || slices.ContainsFunc(s.Redirects, mentions) ||
		slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool { return mentions(e.URL) })
}

// SharesSite reports whether the target is an endpoint on the site of a server's origin or endpoints.
func (sup *Supposition) SharesSite(s *Server) bool {
	isOnSite := func(url string) bool {
		return strings.Contains(url, sup.endpointsSite) && siteAt(url) == sup.endpointsSite
	}
	return sup.endpointsSite != "" && (isOnSite(s.Origin) || slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool { return isOnSite(e.URL) }))
}

// Remaining returns why the target itself is revoked without the revocation too, or "".
func (sup *Supposition) Remaining(org string) string {
	locator := Locator{Endpoint: sup.revocation.Endpoint + sup.revocation.Origin, Package: sup.revocation.Package}
	q, _ := locator.Question() // other targets ask about nothing
	if r := sup.without.ofLocator(org, locator, q); r != nil {
		return r.Explanation(org).Message
	}
	return ""
}

// Effect is what a revocation does to one server in one organisation.
type Effect struct {
	// Changed means that something of the server is revoked with it, and not without it.
	Changed bool
	// NewlyDenied means that such a thing is not denied for any other reason either.
	NewlyDenied bool
	// AllowedWith are the locators that hosts may use in spite of it.
	AllowedWith []Locator
	// AllowedWithout means that hosts could use something which it denies.
	AllowedWithout bool
	// AlsoRevoked is why something that it denies is revoked without it too, if anything is.
	AlsoRevoked string
}

// On returns the revocation's effect on a server of a catalog, and false if it has none.
func (sup *Supposition) On(c *Catalog, org string, s *Server, now time.Time) (effect Effect, reached bool) {
	decide := func(revoked revocations) []answer {
		supposed := *c
		supposed.revoked = revoked
		return sup.answers(&supposed, org, s, now)
	}
	alone := decide(sup.alone)
	if sup.revocation.Publisher == "" && !slices.ContainsFunc(alone, answer.isRevoked) {
		return effect, false
	}
	with, without := decide(sup.with), decide(sup.without)
	for i, a := range with {
		before := without[i]
		changed := a.own.Has(ReasonRevoked) != before.own.Has(ReasonRevoked) || a.host.Has(ReasonRevoked) != before.host.Has(ReasonRevoked)
		effect.Changed = effect.Changed || changed
		effect.NewlyDenied = effect.NewlyDenied || changed && !before.own.Has(ReasonRevoked) && before.host.Verdict != Deny
		if a.host.Verdict == Allow && a.locator != (Locator{}) && !slices.Contains(effect.AllowedWith, a.locator) {
			effect.AllowedWith = append(effect.AllowedWith, a.locator)
		}
		if changed || alone[i].isRevoked() {
			reached = true
			effect.AllowedWithout = effect.AllowedWithout || before.host.Verdict == Allow
			if before.host.Has(ReasonRevoked) {
				effect.AlsoRevoked = before.host.Reasons[0].Message
			}
		}
	}
	return effect, reached
}

// answer is the decision on one listing of a locator, and what a host gets that asks about it.
type answer struct {
	locator   Locator
	own, host Decision
}

func (a answer) isRevoked() bool { return a.own.Has(ReasonRevoked) || a.host.Has(ReasonRevoked) }

// answers returns one for each way to ask about a server, in an order that no revocation changes.
func (sup *Supposition) answers(c *Catalog, org string, s *Server, now time.Time) (all []answer) {
	for locator, own := range c.DecideLocators(org, s, now) {
		all = append(all, answer{locator: locator, own: own})
	}
	i := 0
	for _, host := range c.Trial(s).ForHosts(org, now) {
		all[i].host = host
		i++
	}
	for _, endpoint := range s.Endpoints { // a template's own decision shows nothing of one revoked value
		for _, address := range sup.addresses {
			if strings.Contains(endpoint.URL, "{") && endpoint.Pattern().Covers(address) {
				locator := Locator{Endpoint: address.String()}
				q, _ := locator.Question() // it is canonical
				all = append(all, answer{locator: locator, host: c.Decide(org, q, now)})
			}
		}
	}
	if baseline := s.Baseline(org); baseline != nil {
		for _, release := range baseline.Releases() {
			d := c.DecideRelease(org, s, release.Package, now)
			all = append(all, answer{Locator{Package: release.String()}, d, c.Soften(org, d)})
		}
	}
	return all
}
