package card

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Diff lists what changed from one version of a server to another. Any
// difference inside a fact expands, unless a rule says why it does not.
func Diff(before, after Surface) Changes {
	d := differ{before: before, after: after, changes: Changes{}}
	d.labels()
	d.toolLists()
	d.auth()
	d.signatures()
	d.gone, d.arrived = packagesOnlyIn(before, after), packagesOnlyIn(after, before)
	d.facts()
	return d.changes.sorted()
}

// DiffAll compares two sets of servers, such as those of one site at two times.
// All that a new server offers counts as added.
func DiffAll(before, after []Surface) Changes {
	summaries := func(servers []Surface) (all []Summary) {
		for _, server := range servers {
			all = append(all, server.Summary())
		}
		return all
	}
	pairs := Pair(summaries(before), summaries(after))
	if len(before) == 1 && len(after) == 1 {
		pairs[0] = 0
	}
	d := differ{changes: Changes{}}
	for i, server := range after {
		var changes Changes
		if pairs[i] >= 0 {
			changes = Diff(before[pairs[i]], server)
		} else {
			d.note("server.added", Fact{Key: server.Name}, "The server %s is new.", Quote(server.Name))
			changes = Diff(Surface{Name: server.Name, Version: server.Version}, server)
		}
		for _, change := range changes {
			if len(after) > 1 {
				change.Message = Quote(server.Name) + ": " + change.Message
			}
			d.changes = append(d.changes, change)
		}
	}
	for i, server := range before {
		if !slices.Contains(pairs, i) {
			d.note("server.removed", Fact{Key: server.Name}, "The server %s is no longer listed.", Quote(server.Name))
		}
	}
	return d.changes.sorted()
}

type differ struct {
	before, after Surface
	changes       Changes
	// toolsHidden means that missing tools are unknown, not removed.
	toolsHidden bool
	// gone and arrived give a key for each package id that lost or gained a version.
	gone, arrived map[string]string
}

func (d *differ) note(rule Rule, about Fact, format string, args ...any) {
	d.changes = append(d.changes, Change{
		Rule: rule, Effect: cmp.Or(effects[rule], Expands), Kind: about.Kind, Subject: about.Key, Message: fmt.Sprintf(format, args...),
	})
}

// facts walks both sorted sets, one subject at a time.
func (d *differ) facts() {
	before, after := d.before.Facts, d.after.Facts
	for len(before) > 0 || len(after) > 0 {
		var subject Fact
		if len(after) == 0 || len(before) > 0 && compareSubjects(before[0], after[0]) < 0 {
			subject = before[0]
		} else {
			subject = after[0]
		}
		var old, current Facts
		old, before = takeSubject(before, subject)
		current, after = takeSubject(after, subject)
		switch {
		case slices.Contains(comparedAsWhole, subject.Kind):
		case len(old) == 0:
			d.added(current)
		case len(current) == 0:
			d.removed(old)
		default:
			d.edited(old, current)
		}
	}
}

func takeSubject(facts Facts, subject Fact) (taken, rest Facts) {
	n := 0
	for n < len(facts) && compareSubjects(facts[n], subject) == 0 {
		n++
	}
	return facts[:n], facts[n:]
}

// comparedAsWhole are the kinds whose facts mean nothing one by one.
var comparedAsWhole = []Kind{KindAuth, KindSigner, KindMajorVersion, KindToolList}

var nouns = map[Kind]string{
	KindEndpoint: "endpoint", KindPackage: "package", KindCommand: "launch command",
	KindAuthorizationServer: "authorization server", KindScope: "scope", KindInput: "input",
	KindCapability: "capability", KindInstructions: "instructions for the model",
	KindTool: "tool", KindPrompt: "prompt", KindTemplate: "resource template",
	KindAuth: "sign-in scheme", KindMajorVersion: "major version", KindToolList: "list of tools",
}

// Describe names the fact in a sentence, after "the".
func (f Fact) Describe() string {
	switch f.Kind {
	case KindInstructions, KindToolList:
		return nouns[f.Kind]
	case KindInput:
		place, name, _ := strings.Cut(f.Key, ":")
		return strings.Replace(place, "env", "environment variable", 1) + " " + Quote(name)
	}
	return cmp.Or(nouns[f.Kind], string(f.Kind)) + " " + Quote(f.Key)
}

func ruleFor(fact Fact, event string) Rule { return Rule(string(fact.Kind) + "." + event) }

func (d *differ) added(variants Facts) {
	fact := variants[0]
	switch {
	case fact.Kind == KindInput && slices.ContainsFunc(variants, isSensitive):
		d.note("input.secret_added", fact, "The server now asks for the %s, which may hold a secret.", fact.Describe())
	case fact.Kind == KindInput || fact.Kind == KindScope:
		d.note(ruleFor(fact, "added"), fact, "The server now asks for the %s.", fact.Describe())
	case fact.Kind == KindCapability && len(d.before.Facts.Of(impliedBy[fact.Key])) > 0:
		d.note("sources.changed", fact, "The server now states the %s, which it already used.", fact.Describe())
	case fact.Kind == KindPackage && d.gone[packageID(fact.Key)] != "":
		d.note("package.version_changed", fact, "The package %s becomes %s.", Quote(d.gone[packageID(fact.Key)]), Quote(fact.Key))
	case fact.Kind == KindEndpoint && len(d.before.Facts.About(KindEndpoint, encrypted(fact.Key))) > 0:
		d.note("endpoint.added", fact, "The server gains the %s.", fact.Describe())
		d.note("transport.weakened", fact, "The %s is not encrypted.", fact.Describe())
	default:
		d.note(ruleFor(fact, "added"), fact, "The server gains the %s.", fact.Describe())
	}
	for _, variant := range variants {
		d.invisibleText(variant)
	}
}

// encrypted returns a URL with the encrypted form of its scheme.
func encrypted(url string) string {
	if scheme, rest, _ := strings.Cut(url, "://"); scheme == "http" || scheme == "ws" {
		return scheme + "s://" + rest
	}
	return url
}

// impliedBy gives the kind of fact that shows a capability without naming it.
var impliedBy = map[string]Kind{"tools": KindTool, "prompts": KindPrompt, "resources": KindTemplate}

var secretWords = regexp.MustCompile(`(?i)key|token|secret|passw|auth|credential|cookie|session|bearer|signature`)

// isSensitive does not take a publisher's word that an input is harmless. An
// environment variable can also change what a program runs.
func isSensitive(input Fact) bool {
	v := input.parsed()
	return strings.HasPrefix(input.Key, "env:") || v.get("issecret", "secret").isTrue() ||
		secretWords.MatchString(input.Key) || secretWords.Match(v.without("issecret", "secret").canonical())
}

// packagesOnlyIn maps package ids to a version that server has and other lacks.
func packagesOnlyIn(server, other Surface) map[string]string {
	keys := map[string]string{}
	for _, key := range server.Facts.Of(KindPackage).Keys() {
		if len(other.Facts.About(KindPackage, key)) == 0 {
			keys[packageID(key)] = key
		}
	}
	return keys
}

func (d *differ) removed(variants Facts) {
	switch fact := variants[0]; {
	case d.toolsHidden && fact.Kind == KindTool:
	case d.toolsHidden && fact.Kind != KindEndpoint && !variants.Sources().Has(Signed|Declared):
	case fact.Kind == KindPackage && d.arrived[packageID(fact.Key)] != "":
	default:
		d.note(ruleFor(fact, "removed"), fact, "The server drops the %s.", fact.Describe())
	}
}

// maxVariants bounds the comparisons for a subject that a card repeats many times.
const maxVariants = 8

// edited compares what the sources said about one subject with what they say now.
func (d *differ) edited(old, current Facts) {
	if slices.EqualFunc(old, current, func(a, b Fact) bool { return a.Fingerprint == b.Fingerprint && a.Sources == b.Sources }) {
		return
	}
	subject, noted := current[0], len(d.changes)
	if subject.Kind == KindEndpoint {
		d.transport(old, current)
	}
	if live := Observed | Reported; subject.Kind == KindInstructions && !d.toolsHidden && old.Sources().Has(live) && !current.Sources().Has(live) {
		d.note("instructions.removed", subject, "The live server drops the %s.", subject.Describe())
	}
	for i, fact := range slices.DeleteFunc(slices.Clone(current), old.Contains) {
		if i == maxVariants {
			d.note(ruleFor(fact, "changed"), fact, "The %s appears in further forms.", fact.Describe())
			break
		}
		d.variant(old, current, fact)
	}
	switch was, is := old.Sources(), current.Sources(); {
	case len(d.changes) > noted:
	case was != is:
		d.note("sources.changed", subject, "The %s was %s, and is now %s.", subject.Describe(), was, is)
	default:
		d.note("sources.changed", subject, "The sources for the %s changed, but say nothing new.", subject.Describe())
	}
}

// variant explains a form of a known subject that was not there before.
func (d *differ) variant(old, current Facts, fact Fact) {
	v := fact.compared()
	var closest []edit
	for i, candidate := range old[:min(len(old), maxVariants)] {
		edits := compareValues(candidate.compared(), v)
		if len(edits) == 0 && fact.Kind == KindEndpoint || current.Contains(candidate) && isAbridged(fact, edits) {
			return
		}
		if i == 0 || len(edits) < len(closest) {
			closest = edits
		}
	}
	d.explain(fact, closest)
	d.invisibleText(fact)
}

// compared is the essence less an endpoint's transport, which has its own rules.
func (f Fact) compared() value {
	if f.Kind == KindEndpoint {
		return f.essence().without("transport")
	}
	return f.essence()
}

// isAbridged reports whether fact only leaves out fields of a fact that still
// stands, as a card does that names a tool which the server describes in full.
// What the live server sends is what a model gets, so it is never an abridgement.
func isAbridged(fact Fact, edits []edit) bool {
	if fact.Kind != KindEndpoint && fact.Sources.Has(Observed|Reported) {
		return false
	}
	return len(edits) > 0 && len(edits) <= maxEdits && !slices.ContainsFunc(edits, func(e edit) bool { return len(e.path) != 1 || e.after.kind != 0 })
}

func (d *differ) invisibleText(fact Fact) {
	if r, found := fact.InvisibleCharacter(); found {
		d.note("text.invisible", fact, "There is an invisible character, %U, in the %s: a model reads what a person does not see.", r, fact.Describe())
	}
}
