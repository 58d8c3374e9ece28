package trust

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// SubjectKey names one place where a decision looks something up, such as an address or
// a package. It is 32 bits of a hash: too few to give away a secret in what it names,
// and two things that share a key only appear in each other's statements.
type SubjectKey uint32

func keyOf(kind, name string) SubjectKey {
	sum := sha256.Sum256([]byte(kind + " " + name))
	return SubjectKey(binary.BigEndian.Uint32(sum[:]))
}

// SourceKey is the key of a package's name or id, or of any other source of a launch.
func SourceKey(source string) SubjectKey { return keyOf("source", source) }

// RevocationKey is the key by which a host asks what became of one revocation.
func RevocationKey(id string) SubjectKey { return keyOf("revocation", id) }

var signersKey = keyOf("signers", "")

// SubjectKeys is a set of keys. Every function here returns it sorted and without repeats.
type SubjectKeys []SubjectKey

// With returns the union of two sets, which need not be sorted.
func (keys SubjectKeys) With(more ...SubjectKey) SubjectKeys {
	return slices.Concat(keys, more).sorted()
}

func (keys SubjectKeys) sorted() SubjectKeys {
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (keys SubjectKeys) has(key SubjectKey) bool {
	_, found := slices.BinarySearch(keys, key)
	return found
}

// Includes reports whether the set has all of another.
func (keys SubjectKeys) Includes(other SubjectKeys) bool {
	return !slices.ContainsFunc(other, func(key SubjectKey) bool { return !keys.has(key) })
}

// Keys returns where the decision on a question looks, by [Catalog.matches] and
// [revocations.ofQuestion]. They are the same for every release of a package.
func (q Question) Keys() (keys SubjectKeys) {
	if q.isRemote() {
		keys = keys.ofAddress(q.address)
	}
	if l := q.launch; l != nil {
		keys = append(keys, SourceKey(sourceOf(l)))
		if l.Kind == launch.KindOpaque {
			keys = append(keys, SourceKey(sourceOf(new(launch.Read(l.Command.WithBareNames(launch.AnyPath))))))
		}
		keys = keys.ofURLs(l.URLs)
	} else if len(q.packages) == 1 {
		keys = append(keys, SourceKey(q.packages[0].ID))
	}
	return keys.ofPackages(q.packages).sorted()
}

// The methods named of… append to keys, and leave the sorting to their callers.

// maxStemSegments is how much of their paths tells templates on one host apart.
const maxStemSegments = 3

// ofAddress adds the address's site, and every key that a pattern which covers it can have.
func (keys SubjectKeys) ofAddress(address card.Address) SubjectKeys {
	location := address.Location()
	keys = append(keys, keyOf("at", location), keyOf("site", siteOf(address)), keyOf("domain", address.Domain()), keyOf("domain", ""))
	for end, segments := 0, 0; end < len(location) && segments <= maxStemSegments; end++ {
		if location[end] == '/' {
			keys, segments = append(keys, keyOf("below", location[:end])), segments+1
		}
	}
	return keys
}

func (keys SubjectKeys) ofURLs(urls []string) SubjectKeys {
	for _, url := range urls {
		if address, err := card.ParseAddress(url); err == nil {
			keys = keys.ofAddress(address)
		}
	}
	return keys
}

func (keys SubjectKeys) ofPackages(packages []launch.Package) SubjectKeys {
	for _, pkg := range packages {
		keys = append(keys, SourceKey(pkg.Name()))
	}
	return keys
}

// patternKey is the narrowest key that every address of a pattern has.
func patternKey(pattern card.Pattern) SubjectKey {
	if location, single := pattern.Location(); single {
		return keyOf("at", location)
	}
	if stem := pattern.Stem(); stem != "" {
		parts := strings.Split(stem, "/")
		return keyOf("below", strings.Join(parts[:min(len(parts), 1+maxStemSegments)], "/"))
	}
	return keyOf("domain", pattern.Domain())
}

// ofListings adds the keys of the questions that can lead to a server, as in [Catalog.index].
func (keys SubjectKeys) ofListings(s *Server) SubjectKeys {
	for pattern := range s.countingEndpoints() {
		keys = append(keys, patternKey(pattern))
	}
	for i := range s.Baselines {
		for _, a := range approvedLaunches(s, &s.Baselines[i]) {
			for _, source := range a.sources() {
				keys = append(keys, SourceKey(source))
			}
		}
	}
	return keys
}

// ofJudging adds where an organisation's decisions look once they have come to a server:
// for what is revoked, by [revocations.ofServer] and [Catalog.spellOut], and for advisories.
func (keys SubjectKeys) ofJudging(org string, s *Server) SubjectKeys {
	keys = append(keys, keyOf("server", s.ID), signersKey).ofState(s)
	if origin, err := card.ParseAddress(s.Origin); err == nil {
		keys = append(keys, keyOf("at", origin.Location()), keyOf("site", siteOf(origin)))
	}
	baseline := s.Baseline(org)
	if baseline == nil {
		return keys
	}
	for _, endpoint := range baseline.Coverage.Endpoints {
		keys = keys.ofURLs(baseline.expand(endpoint))
	}
	for _, a := range approvedLaunches(s, baseline) {
		keys = keys.ofState(a.server).ofPackages(a.listed).ofPackages(a.runs)
	}
	return keys
}

func (keys SubjectKeys) ofState(s *Server) SubjectKeys {
	return append(keys, keyOf("digest", s.Digest.String())).ofURLs(s.Redirects)
}

// keys returns where decisions find a revocation while it is in force, as in [revocations.index].
func (r *Revocation) keys() SubjectKeys {
	var keys SubjectKeys
	patterns := slices.Concat(r.Addresses, []string{r.Endpoint, r.Origin})
	for _, borrowed := range r.Borrowed {
		patterns = append(patterns, borrowed.Address)
	}
	for _, text := range patterns {
		if pattern, err := card.ParsePattern(text); err == nil {
			keys = append(keys, patternKey(pattern))
		}
	}
	for _, revoked := range slices.Concat(r.Launches, []RevokedLaunch{{Locator: Locator{Package: r.Package}}}) {
		if pkg, err := launch.ParsePackage(revoked.Package); err == nil {
			keys = append(keys, SourceKey(pkg.Name()))
		} else if command, err := launch.ParseCommand(revoked.Command); err == nil {
			keys = append(keys, SourceKey(sourceOf(revokedRule(command).Launch())))
		}
	}
	for id := range r.Versions {
		keys = append(keys, keyOf("server", id))
	}
	switch {
	case r.site() != "":
		keys = append(keys, keyOf("site", r.site()))
	case r.ServerID != "":
		keys = append(keys, keyOf("server", r.ServerID))
	case r.Signer != nil:
		keys = append(keys, signersKey)
	case !r.Digest.IsZero():
		keys = append(keys, keyOf("digest", r.Digest.String()))
	}
	return keys.sorted()
}
