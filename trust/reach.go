package trust

import (
	"maps"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// History is all that a server ever was, as far as a revocation goes by it. An origin
// that lists no server has one without a ServerID.
type History struct {
	ServerID, OriginID, Origin, Owner string
	// Listed are the endpoints that it ever listed, and Confirmed those that were ever confirmed.
	Listed, Confirmed []string
	// Packages and Commands are all that it ever listed.
	Packages, Commands []string
	// LastWithDigest is the number of its last version with the target's digest, or 0.
	LastWithDigest int
	// Sequence is as in [Server].
	Sequence int64
}

// Reach returns a revocation as it was made, with all that it reaches and who may know
// of that. It may be given any histories, as long as they include those of the servers
// that the target names, and of the others that list the target or a private one's address.
func (r Revocation) Reach(histories []History) *Revocation {
	r.Sequence = r.Recorded
	if r.Carried != nil {
		histories, r.Carried = slices.Concat(r.Carried, histories), nil
	}
	addresses, launches := map[string]bool{}, map[RevokedLaunch]bool{}
	for _, l := range r.Launches {
		launches[l] = true
	}
	// owners have the target, or some of it. Others only list a template that it fits.
	var owners, fitting []string
	for _, h := range histories {
		if r.Org != "" && h.Owner != "" && h.Owner != r.Org {
			continue
		}
		listed := slices.DeleteFunc(slices.Clone(h.Listed), func(endpoint string) bool { return !r.overlaps(endpoint) })
		named := r.names(h)
		if named || r.isOwnedBy(h) {
			owners = append(owners, h.Owner)
		} else if len(listed) > 0 {
			fitting = append(fitting, h.Owner)
		}
		if r.site() == "" {
			listed = nil // the target says it all
		}
		if named || len(listed) > 0 {
			r.Sequence = max(r.Sequence, h.Sequence)
		}
		switch {
		case named && !r.Digest.IsZero():
			r.addVersion(h)
		case named:
			listed = append(listed, r.confirmedOf(h)...)
			r.addLaunches(h, launches)
		}
		for _, address := range listed {
			addresses[withoutQuery(address)] = true
		}
	}
	r.Addresses = slices.Sorted(maps.Keys(addresses))
	if owners == nil { // a public template does not make public the key that someone put in it
		owners = fitting
		if r.Private != nil && *r.Private {
			owners = without(fitting, func(owner string) bool { return owner == "" })
		}
	}
	if r.Org == "" {
		r.keepSecrets(owners, histories)
	}
	return &r
}

// names reports whether the target is the server, its origin or one of its versions.
func (r *Revocation) names(h History) bool {
	named := r.ServerID != "" && r.ServerID == h.ServerID || !r.Digest.IsZero() && h.LastWithDigest > 0 || r.coversOrigin(h.Origin)
	return named && r.reaches(r.Org, &Server{OriginID: h.OriginID})
}

// confirmedOf returns the addresses that are denied with a server. A publisher takes only
// those on its own site: the rest were lent by sites that can take them back.
func (r *Revocation) confirmedOf(h History) []string {
	if r.Publisher == "" {
		return h.Confirmed
	}
	return slices.DeleteFunc(slices.Clone(h.Confirmed), func(endpoint string) bool { return !speaksFor(h.Origin, endpoint) })
}

// speaksFor reports whether an endpoint lies on an origin's own site.
func speaksFor(origin, endpoint string) bool {
	site, _ := card.ParseAddress(origin) // one that does not parse speaks for nothing
	pattern, err := card.ParsePattern(endpoint)
	return err == nil && pattern.Within(site)
}

func withoutQuery(url string) string {
	url, _, _ = strings.Cut(url, "?")
	return url
}

func (r *Revocation) addVersion(h History) {
	if r.Versions == nil {
		r.Versions, r.secrets.servers = map[string]int{}, map[string]audience{}
	}
	r.Versions[h.ServerID] = max(r.Versions[h.ServerID], h.LastWithDigest)
	if h.Owner != "" {
		r.secrets.servers[h.ServerID] = audience{h.Owner}
	}
}

// addLaunches adds a server's packages and commands, less any secret in them. A
// publisher's revocation gets none, since any card can list anyone's package.
func (r *Revocation) addLaunches(h History, added map[RevokedLaunch]bool) {
	if r.Publisher != "" {
		return
	}
	for _, l := range launchesByKey(h.Packages, h.Commands) {
		revoked := RevokedLaunch{Locator{Package: l.Key}, h.Owner}
		if command, err := launch.ParseCommand(l.Command); err == nil {
			revoked.Locator = Locator{Command: launch.Redact(command).String()}
		}
		if !added[revoked] {
			r.Launches, added[revoked] = append(r.Launches, revoked), true
		}
	}
}

// keepSecrets confines the target and each address to those who can see a listing of it.
// A target that was public stays so, whoever adds it privately afterwards.
func (r *Revocation) keepSecrets(owners []string, histories []History) {
	private := len(owners) > 0
	if r.Private != nil {
		private = *r.Private
	}
	if private {
		r.secrets.target = audienceOf(slices.Concat(owners, r.Neighbours))
	}
	listers := map[string][]string{}
	for _, h := range histories {
		for _, endpoint := range slices.Concat(h.Listed, h.Confirmed) {
			shape := shapeOf(endpoint)
			listers[shape] = append(listers[shape], h.Owner)
		}
	}
	r.secrets.addresses = map[string]audience{}
	for _, address := range r.Addresses {
		if who := audienceOf(listers[shapeOf(address)]); who != nil {
			r.secrets.addresses[address] = who
		}
	}
}

// IsPublishers reports whether the target is its publisher's to revoke: its site, one of
// its servers or their versions, or an address that was confirmed for them on its site.
// The histories are those for [Revocation.Reach].
func (r *Revocation) IsPublishers(origin string, histories []History) bool {
	if r.Origin != "" {
		return siteAt(r.Origin) == siteAt(origin)
	}
	return slices.ContainsFunc(histories, func(h History) bool {
		if r.Endpoint == "" {
			return r.names(h)
		}
		// A template's value can complete a public suffix, and so lead to another's site.
		return h.OriginID == r.Publisher && speaksFor(origin, r.Endpoint) && slices.ContainsFunc(r.confirmedOf(h), r.isWithin)
	})
}

// isWithin reports whether a listed endpoint stands for all that the target's does.
func (t Target) isWithin(endpoint string) bool {
	return shapeOf(endpoint) == shapeOf(t.Endpoint) || len(card.Variables(t.Endpoint)) == 0 && t.overlaps(endpoint)
}
