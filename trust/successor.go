package trust

import (
	"slices"

	"github.com/carded-mcp/carded/card"
)

// Successors keeps a revoked server from coming back as a new one by changing its name and its
// address at once. Given what [card.Pair] made of an origin's known servers, it pairs a revoked
// one that is gone with a newcomer that takes its place: one that comes in the same crawl, or
// is all that the origin now lists.
func Successors(pairs []int, known []*Server, revokedIDs []string) {
	for i, s := range known {
		newcomer := slices.Index(pairs, -1)
		if newcomer >= 0 && slices.Contains(revokedIDs, s.ID) && !slices.Contains(pairs, i) && (!s.Delisted || len(pairs) == 1) {
			pairs[newcomer] = i
		}
	}
}

// IsFoundAgain reports whether a server that an origin newly lists is the one with this history,
// which a restore took away. It is if they share a locator, or the origin lists no other.
func (h History) IsFoundAgain(origin, owner string, found card.Summary, alone bool) bool {
	if h.Owner != owner || Location(h.Origin) != Location(origin) {
		return false
	}
	return alone ||
		slices.ContainsFunc(found.Endpoints, func(e card.Endpoint) bool { return slices.Contains(h.Listed, withoutQuery(e.Pattern().String())) }) ||
		slices.ContainsFunc(found.Packages, func(purl string) bool { return slices.Contains(h.Packages, purl) }) ||
		slices.ContainsFunc(found.Commands, func(line string) bool { return slices.Contains(h.Commands, withoutSecrets(line)) })
}
