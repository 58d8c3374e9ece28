package card

import (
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
	d.release()
	if !d.signerLearnt {
		d.signatures()
	}
	d.gone, d.arrived = packagesOnlyIn(before, after), packagesOnlyIn(after, before)
	d.facts()
	return d.changes.Sorted()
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
				if change.Predicate != "" {
					change.Predicate = "of " + Quote(server.Name) + " " + change.Predicate
				}
			}
			d.changes = append(d.changes, change)
		}
	}
	for i, server := range before {
		if !slices.Contains(pairs, i) {
			d.note("server.removed", Fact{Key: server.Name}, "The server %s is no longer listed.", Quote(server.Name))
		}
	}
	return d.changes.Sorted()
}

type differ struct {
	before, after Surface
	changes       Changes
	// toolsHidden means that missing tools are unknown, not removed.
	toolsHidden bool
	// releaseLearnt and signerLearnt mean that the same release is only known better.
	releaseLearnt, signerLearnt bool
	// gone and arrived give a key for each package id that lost or gained a version.
	gone, arrived map[string]string
}

func (d *differ) record(changes ...Change) { d.changes = append(d.changes, changes...) }

// note records a change that its sentence tells in full.
func (d *differ) note(rule Rule, about Fact, format string, args ...any) {
	d.record(newChange(rule, about, format, args...))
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
		case subject.Kind.traits().comparedAsWhole, d.releaseLearnt && slices.Contains(releaseKinds, subject.Kind):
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

// added records a subject that is new, in all its forms.
func (d *differ) added(forms Facts) {
	fact := forms[0]
	change := newChange(fact.Kind.rule(eventAdded), fact, "The server gains the %s.", fact.Describe())
	switch {
	case fact.Kind == KindInput && slices.ContainsFunc(forms, isSensitive):
		change = newChange("input.secret_added", fact, "The server now asks for the %s, which may hold a secret.", fact.Describe())
	case fact.Kind == KindInput || fact.Kind == KindScope || fact.Kind == KindAppAccess:
		change.Message = "The server now asks for the " + fact.Describe() + "."
	case fact.Kind == KindRedirect:
		change.Message = "The server sends hosts on to " + Quote(fact.Key) + "."
	case fact.Kind == KindUnreadable:
		change.Message = "The server's answer to " + fact.Key + " cannot be read whole, so it may hold more than we see."
	case fact.Kind == KindCapability && d.before.uses(fact.Key):
		change = newChange("sources.changed", fact, "The server now states the %s, which it already used.", fact.Describe())
	case fact.Kind == KindPackage && d.gone[packageID(fact.Key)] != "":
		change = newChange("package.version_changed", fact, "The package %s becomes %s.", Quote(d.gone[packageID(fact.Key)]), Quote(fact.Key))
		d.record(change)
		d.record(settingsChanges(d.before.Facts.About(KindPackage, d.gone[packageID(fact.Key)]), forms)...)
		return
	case fact.Kind == KindEndpoint && len(d.before.Facts.About(KindEndpoint, encrypted(fact.Key))) > 0:
		d.note("transport.weakened", fact, "The %s is not encrypted.", fact.Describe())
	case forms.onlyRead():
		change.Gravity = readingTool.gravity
	}
	if fact.Kind.ReadByModel() || fact.Kind == KindInstallScript || len(fact.Key) > maxQuoted || slices.ContainsFunc(forms, Fact.hasSettings) {
		change.After = forms.Text()
	}
	d.record(change)
	d.record(hiddenIn(forms)...)
}

// onlyRead reports whether the forms of one subject are a tool that says it only reads.
func (all Facts) onlyRead() bool {
	tools := all.Tools()
	return len(tools) == 1 && tools[0].ReadOnly
}

// encrypted returns a URL with the encrypted form of its scheme.
func encrypted(url string) string {
	if scheme, rest, _ := strings.Cut(url, "://"); scheme == "http" || scheme == "ws" {
		return scheme + "s://" + rest
	}
	return url
}

// uses reports whether the server has facts that show a capability without naming it.
func (s Surface) uses(capability string) bool {
	return slices.ContainsFunc(CardLists, func(list ListSpec) bool { return list.Capability == capability && len(s.Facts.Of(list.Kind)) > 0 })
}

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

func (d *differ) removed(forms Facts) {
	switch fact := forms[0]; {
	case d.toolsHidden && fact.Kind == KindTool:
	case d.toolsHidden && fact.Kind != KindEndpoint && !forms.Sources().Has(Signed|Declared):
	case fact.Kind == KindUnreadable:
		d.note("unreadable.removed", fact, "The server's answer to %s can be read whole again.", fact.Key)
	case fact.Kind == KindPackage && d.arrived[packageID(fact.Key)] != "":
	default:
		d.dropped("The server", forms)
	}
}

// dropped records a removal. Where that needs a review, it shows what is gone.
func (d *differ) dropped(by string, forms Facts) {
	fact := forms[0]
	change := newChange(fact.Kind.rule(eventRemoved), fact, "%s drops the %s.", by, fact.Describe())
	if change.Effect == Expands {
		change.Before = forms.Text()
	} else {
		change.Predicate = "are dropped"
	}
	d.record(change)
}

// maxForms bounds the comparisons for a subject that a card repeats many times.
// Forms past it are shown whole.
const maxForms = 8

// edited compares what the sources said about one subject with what they say now.
func (d *differ) edited(old, current Facts) {
	if slices.EqualFunc(old, current, func(a, b Fact) bool { return a.Fingerprint == b.Fingerprint && a.Sources == b.Sources }) {
		return
	}
	subject, noted := current[0], len(d.changes)
	if subject.Kind == KindEndpoint {
		d.transport(old, current)
	}
	if subject.Kind == KindInstructions && !d.toolsHidden && !current.Sources().Has(Observed|Reported) {
		if _, live := old.Split(); len(live) > 0 {
			d.dropped("The live server", live)
		}
	}

	fresh := slices.DeleteFunc(slices.Clone(current), old.Contains)
	var shown Facts
	for _, form := range fresh[:min(len(fresh), maxForms)] {
		if earlier, edits, isNews := closestForm(old, current, form); isNews {
			d.record(editChanges(earlier, form, edits)...)
			shown = append(shown, form)
		}
	}
	if len(fresh) > maxForms {
		further := newChange(subject.Kind.rule(eventChanged), subject, "The %s appears in further forms.", subject.Describe())
		further.After = fresh[maxForms:].Text()
		d.record(further)
		shown = append(shown, fresh[maxForms:]...)
	}
	d.record(hiddenIn(shown)...)
	if len(d.changes) == noted {
		d.record(sourcesChange(subject, old.Sources(), current.Sources()))
	}
}

func sourcesChange(subject Fact, was, is Sources) Change {
	if was == is {
		change := newChange("sources.changed", subject, "The sources for the %s changed, but say nothing new.", subject.Describe())
		change.Predicate = "have sources that changed, but say nothing new"
		return change
	}
	change := newChange("sources.changed", subject, "The %s was %s, and is now %s.", subject.Describe(), was, is)
	change.Predicate = fmt.Sprintf("were %s, and are now %s", was, is)
	return change
}

// closestForm finds the old form from which a new one is the fewest edits away.
// The form is no news if it says nothing that an old one did not.
func closestForm(old, current Facts, form Fact) (closest Fact, fewest []edit, isNews bool) {
	v := form.compared()
	for i, candidate := range old[:min(len(old), maxForms)] {
		edits := compareValues(candidate.compared(), v)
		if len(edits) == 0 && form.Kind == KindEndpoint || current.Contains(candidate) && isAbridged(form, edits) {
			return candidate, nil, false
		}
		if i == 0 || len(edits) < len(fewest) {
			closest, fewest = candidate, edits
		}
	}
	return closest, fewest, true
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
