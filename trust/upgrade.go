package trust

import (
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// DefaultMinAge gives the world time to notice a bad release before it spreads by itself.
const DefaultMinAge = 72 * time.Hour

func (p *Policy) minAge() time.Duration {
	if p.MinAge == nil {
		return DefaultMinAge
	}
	return p.MinAge.Duration()
}

// Upgrade says what an organisation's policy will do about a package's candidate.
type Upgrade struct {
	// Automatic means that nothing known so far needs a person.
	Automatic bool `json:"automatic"`
	// At is when the release is old enough.
	At time.Time `json:"at,omitzero"`
	// NeedsProbe means that nobody has seen what it offers.
	NeedsProbe bool `json:"needs_probe,omitzero"`
	// Obstacle says in a sentence why it is not automatic, under a policy that approves some things.
	Obstacle string `json:"obstacle,omitempty"`
}

// IsRipe reports whether the policy approves the candidate now.
func (u Upgrade) IsRipe(now time.Time) bool { return u.Automatic && !u.NeedsProbe && !now.Before(u.At) }

// Describe says in a sentence what the policy will do, or nothing if it approves nothing.
func (u Upgrade) Describe() string {
	switch {
	case u.Obstacle != "":
		return "It needs a person. " + u.Obstacle
	case !u.Automatic:
		return ""
	case u.NeedsProbe:
		return "The policy approves it once `carded probe` has found no growth, and not before " + Timestamp(u.At) + "."
	}
	return "The policy approves it at the first check of its index after " + Timestamp(u.At) + "."
}

// HasCandidate reports whether the server lists a release, known from an index, that
// the baseline does not hold. The baseline may be nil.
func (s *Server) HasCandidate(baseline *Baseline) bool {
	if s.Release == nil {
		return false
	}
	pkg, _ := launch.ParsePackage(s.Release.Package) // one that does not parse is no approved release
	return baseline == nil || !slices.ContainsFunc(baseline.Releases(), func(r ApprovedRelease) bool { return sameRelease(pkg)(r.Package) })
}

// Upgrade judges a server's candidate. It is approved without a person only if the policy's
// signer built it, it is old enough, a probe has seen what it offers, and nothing expands
// but its version. The baseline must have been compared, and may be nil.
func (c *Catalog) Upgrade(org string, s *Server, baseline *Baseline, now time.Time) Upgrade {
	if !s.HasCandidate(baseline) {
		return Upgrade{}
	}
	policy, u := c.Policy(org), Upgrade{NeedsProbe: !s.ToolsKnown}
	if len(policy.AutoApprove) > 0 {
		u.Obstacle = c.obstacle(org, s, baseline, now)
		u.Automatic = u.Obstacle == ""
	}
	if u.Automatic {
		u.At = s.Release.PublishedAt.Add(policy.minAge())
	}
	return u
}

// obstacle returns the first reason why a candidate needs a person, or "".
func (c *Catalog) obstacle(org string, s *Server, baseline *Baseline, now time.Time) string {
	policy := c.Policy(org)
	switch {
	case baseline == nil:
		return "The first approval of a package needs a person."
	case s.Signature.Status != card.Valid:
		return "It has no valid provenance."
	case !policy.TrustsSigner(s):
		return "The policy does not name its signer."
	case s.TurnedDown(org):
		return "The last ruling on the server was a refusal."
	case baseline.Expired(now):
		return "The approval has expired."
	case s.Watch.Swapped == s.Release.Package:
		return "Its bytes changed after it was listed."
	case s.Watch.Gone:
		return "The index no longer offers it."
	case c.listsMalware(s):
		return "An advisory says that it is malware."
	case c.MayListMalware(s):
		return "A report of malware names the package, and its versions cannot be read."
	case s.Release.Deprecated != "":
		return "It is deprecated."
	case s.Release.PublishedAt.IsZero():
		return "The index does not say when it was published."
	case !baseline.isOnlyOlderThan(s):
		return "It is not just a newer release of what is approved."
	}
	if i := slices.IndexFunc(policy.Changes(baseline, s), s.growsBeyondVersion); i >= 0 {
		return policy.Changes(baseline, s)[i].Message
	}
	for _, d := range c.DecideLocators(org, s, now) {
		// Until the probe, a rule that reads the tools cannot say.
		if d.Enforced() == Deny || d.Has(ReasonRule) || d.Has(ReasonUnreadable) || d.Has(ReasonRuleUndecided) && s.ToolsKnown {
			return "The policy or a revocation would refuse it even so."
		}
	}
	return ""
}

// growsBeyondVersion relies on [Baseline.isOnlyOlderThan] for the packages and commands.
func (s *Server) growsBeyondVersion(change card.Change) bool {
	switch change.Rule {
	case "package.version_changed", "command.added", card.RuleVersionChanged, card.RuleVersionMajor:
		return false
	case "tools.hidden":
		return s.ToolsKnown // otherwise it waits for its probe
	}
	return change.Effect == card.Expands
}

// isOnlyOlderThan reports whether each launch of the server is one of the approval's own on
// the server's release, signed, and whether that release is newer than all that are approved.
func (b *Baseline) isOnlyOlderThan(s *Server) bool {
	candidate, err := launch.ParsePackage(s.Release.Package)
	if err != nil || slices.ContainsFunc(b.Releases(), func(r ApprovedRelease) bool { return r.ID != candidate.ID || !isNewer(candidate, r.Package) }) {
		return false
	}
	var upgraded []string
	for _, l := range b.Coverage.Launches {
		if pkg, pinned := releaseOf(l); pinned && pkg.ID == candidate.ID {
			upgraded = append(upgraded, keyOnRelease(l.Key, candidate))
		}
	}
	return !slices.ContainsFunc(s.Launches(), func(l card.Launch) bool {
		return !slices.Contains(upgraded, l.Key) || !slices.Contains(s.SignedLaunches, l.Key)
	})
}

// isNewer is true of two digests, which have no order. That a signed release is no older
// one put back shows in the times of their signatures.
func isNewer(candidate, approved launch.Package) bool {
	return launch.Compare(candidate, approved) >= 0
}

// keyOnRelease returns the key of a package or command with another release in it.
func keyOnRelease(key string, release launch.Package) string {
	if _, err := launch.ParsePackage(key); err == nil {
		return release.String()
	}
	command, _ := launch.ParseCommand(key) // it has been read as running a package
	read := launch.Read(command)
	return read.Pin(release).String()
}
