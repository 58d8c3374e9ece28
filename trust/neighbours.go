package trust

import (
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/secret"
)

// UnlistedSite returns the site of a target's URL, unless one of the histories has that URL.
// They are those for [Revocation.Reach].
func (t Target) UnlistedSite(histories []History) (site Target, unlisted bool) {
	pattern, err := card.ParsePattern(t.Endpoint + t.Origin)
	if err != nil || slices.ContainsFunc(histories, t.isOwnedBy) {
		return site, false
	}
	address, _ := pattern.Address()
	return Target{Origin: address.Site()}, true
}

// isOwnedBy reports whether the target's URL stands for a server's origin or one of its endpoints.
func (t Target) isOwnedBy(h History) bool {
	return t.includes(h.Origin) || slices.ContainsFunc(h.Listed, t.includes)
}

// SecretKeepers reports whether a URL that nobody lists would give a secret away, judging by the
// histories on its site. It would if a part of it is in no public address, and either is in a
// private one or looks like a key. It returns the organisations that know every such part.
func (t Target) SecretKeepers(onSite []History) (orgs []string, private bool) {
	url := t.Endpoint + t.Origin
	site, holders := siteAt(url), map[string][]string{}
	for _, h := range onSite {
		for _, listed := range append([]string{h.Origin}, h.Listed...) {
			if siteAt(listed) == site {
				for part := range partsOf(listed) {
					holders[part] = append(holders[part], h.Owner)
				}
			}
		}
	}
	for part, isKey := range partsOf(url) {
		knowing := audienceOf(holders[part])
		switch {
		case knowing == nil || len(knowing) == 0 && !isKey:
		case private:
			orgs = slices.DeleteFunc(orgs, func(org string) bool { return !knowing.includes(org) })
		default:
			orgs, private = knowing, true
		}
	}
	return orgs, private
}

// Approving returns the organisations whose approval of a template allows an address.
func (c *Catalog) Approving(url string) (orgs []string) {
	q, _ := Locator{Endpoint: url}.Question() // a template asks about nothing
	for listed := range c.endpoints.at(q.address) {
		for _, baseline := range listed.value.Baselines {
			if m, _ := matchEndpoint(baseline.Org, listed.value, listed.pattern, q.address); m.covered && m.objection.Code == "" {
				orgs = append(orgs, baseline.Org)
			}
		}
	}
	return orgs
}

// partsOf returns a URL's site and the telling pieces of its path, each with whether it looks
// like a key. A registrable domain is no key, however odd, since its registration is public.
func partsOf(url string) map[string]bool {
	pattern, _ := card.ParsePattern(url)
	_, location, _ := strings.Cut(variable.ReplaceAllString(withoutQuery(url), ""), "://")
	host, path, _ := strings.Cut(location, "/")
	subdomains, _, _ := strings.Cut(host, pattern.Domain())
	shown, _ := secret.HideInAddress(subdomains, "")
	parts := secret.PathParts(path)
	parts["//"+siteAt(url)] = shown != subdomains
	return parts
}
