package trust

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// Marks has a short hash of each thing in a coverage, sorted. It tells whether another
// coverage holds more, and gives away none of the things.
type Marks []string

// markBytes leaves a publisher no hope of making two things share a mark.
const markBytes = 12

func markOf(words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:markBytes])
}

// Marks returns the marks of the coverage and of its earlier releases.
func (c *Coverage) Marks() Marks {
	all := c.ownMarks()
	for _, release := range c.Earlier {
		all = append(all, releaseMarks(release.ID, release.Coverage.Launches)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// ownMarks counts withheld tools too, since the terms say which those are.
func (c *Coverage) ownMarks() (all Marks) {
	for _, key := range slices.Concat(c.Endpoints, c.Packages, c.Commands) {
		all = append(all, markOf("locator", key))
	}
	for _, list := range card.Lists {
		for _, d := range *c.definitions(list.Kind) {
			all = append(all, markOf("definition", d.Fingerprint.String()))
		}
	}
	for _, d := range c.Withheld {
		all = append(all, markOf("definition", d.Fingerprint.String()))
	}
	for _, fingerprint := range c.AllowedInstructions {
		all = append(all, markOf("instructions", fingerprint.String()))
	}
	for _, kind := range namedKinds {
		for _, name := range *c.names(kind) {
			all = append(all, markOf(string(kind), name))
		}
	}
	if c.AllowedResources {
		all = append(all, markOf(resourcesCapability))
	}
	for _, signature := range c.Signatures {
		id := signature.Identity()
		all = append(all, markOf("signer", id.Issuer, id.Subject, id.Repository, id.RepositoryID, id.OwnerID, id.Workflow, id.Key))
	}
	if len(c.Signatures) == 0 {
		all = append(all, markOf("unsigned"))
	}
	return all
}

func releaseMarks(approvalID string, launches []card.Launch) (all Marks) {
	for _, l := range launches {
		all = append(all, markOf("release", approvalID, l.Key))
	}
	return all
}

func (m Marks) holdAll(others Marks) bool {
	return !slices.ContainsFunc(others, func(mark string) bool { return !contains(m, mark) })
}

// Narrowing is what a later approval leaves of an earlier one.
type Narrowing int

// The narrowings.
const (
	// LeftWhole means that the later approval allows all that the earlier did.
	LeftWhole Narrowing = iota
	// LeftPart means that it allows a part, which an approval can express.
	LeftPart
	// LeftNothing means that what both allow is nothing, or cannot be expressed.
	LeftNothing
)

// Within cuts the baseline down to what a later approval, known by its terms and marks,
// allows too. It adds nothing that only the later one allows.
func (b Baseline) Within(later Terms, marks Marks) (Baseline, Narrowing) {
	cut := b
	cut.Coverage.Earlier = slices.DeleteFunc(slices.Clone(b.Coverage.Earlier), func(r Release) bool {
		return !marks.holdAll(releaseMarks(r.ID, r.Coverage.Launches))
	})
	// An approval that became an earlier release kept its own terms and facts.
	own := releaseMarks(b.ID, launchesByKey(b.Coverage.Packages, b.Coverage.Commands))
	if setAside := len(b.Coverage.Endpoints) == 0 && len(own) > 0 && marks.holdAll(own); !setAside {
		var overlap bool
		cut.Terms, overlap = b.within(later, &b.Coverage)
		if !overlap || !marks.holdAll(b.Coverage.ownMarks()) {
			return Baseline{}, LeftNothing
		}
		cut.Coverage.keepToTerms(cut.Terms)
	}
	if len(cut.Coverage.Earlier) == len(b.Coverage.Earlier) && len(cut.Coverage.AllowedTools) == len(b.Coverage.AllowedTools) && cut.sameButForTools(b.Terms) {
		return b, LeftWhole
	}
	return cut, LeftPart
}

func (c *Coverage) keepToTerms(terms Terms) {
	leftOut := func(d Definition) bool { return terms.Tools != nil && !slices.Contains(terms.Tools, d.Name) }
	c.Withheld = c.Withheld.with(slices.DeleteFunc(slices.Clone(c.AllowedTools), func(d Definition) bool { return !leftOut(d) })...)
	c.AllowedTools = slices.DeleteFunc(slices.Clone(c.AllowedTools), leftOut)
	c.VaryingTools = slices.DeleteFunc(slices.Clone(c.VaryingTools), func(d Definition) bool { return leftOut(d) || !slices.Contains(terms.Varying, d.Name) })
}

func (t Terms) sameButForTools(other Terms) bool {
	return maps.EqualFunc(t.Values, other.Values, slices.Equal) && t.AllowUnpinned == other.AllowUnpinned && slices.Equal(t.Args, other.Args) &&
		slices.Equal(t.Env, other.Env) && slices.Equal(t.Varying, other.Varying) && t.ExpiresAt.Equal(other.ExpiresAt)
}

// within returns the terms that both allow, and false if no terms can say that.
func (t Terms) within(later Terms, covered *Coverage) (both Terms, ok bool) {
	both = Terms{
		Values: map[string][]string{}, AllowUnpinned: t.AllowUnpinned && later.AllowUnpinned, Args: commonChoices(t.Args, later.Args),
		Env: common(t.Env, later.Env), Tools: t.Tools, Varying: common(t.Varying, later.Varying), ExpiresAt: t.ExpiresAt,
	}
	if t.Tools == nil {
		both.Tools = later.Tools
	} else if later.Tools != nil {
		both.Tools = common(t.Tools, later.Tools)
	}
	if !later.ExpiresAt.IsZero() && !t.Expired(later.ExpiresAt) {
		both.ExpiresAt = later.ExpiresAt
	}
	for name, values := range later.Values {
		// Without values a URL's variable allows nothing, and a command's placeholder may allow anything.
		if t.Values[name] != nil {
			both.Values[name] = commonChoices(t.Values[name], values)
		} else if len(covered.Endpoints) == 0 && later.Narrows(name) {
			both.Values[name] = values
		}
		if kept, named := both.Values[name]; named && len(kept) == 0 {
			return both, false
		}
	}
	// No patterns stand for the arguments that were shown, which only "any" is sure to hold.
	return both, len(both.Args) > 0 || len(later.Args) == 0 && (len(t.Args) == 0 || slices.Contains(t.Args, AnyValue)) || slices.Contains(later.Args, AnyValue)
}

func common(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return !slices.Contains(b, item) })
}

// commonChoices is [common] for lists in which [AnyValue] stands for everything.
func commonChoices(a, b []string) []string {
	switch {
	case slices.Contains(b, AnyValue):
		return a
	case slices.Contains(a, AnyValue):
		return b
	}
	return common(a, b)
}
