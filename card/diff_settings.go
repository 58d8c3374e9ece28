package card

import "slices"

// settings returns what a fact's value says beyond its key, such as a package's
// arguments or what a user is told about an input.
func (f Fact) settings() value {
	naming := f.Kind.traits().naming
	if naming == nil {
		return objectValue()
	}
	return f.essence().without(naming...)
}

func (f Fact) hasSettings() bool { return len(f.settings().members()) > 0 }

// settingsChanges compares the forms of a package's new release with those of the
// old one, so that no change of how it is run can hide behind its version.
func settingsChanges(old, current Facts) (changes Changes) {
	for _, form := range current {
		settings := form.settings()
		if !slices.ContainsFunc(old[:min(len(old), maxForms)], func(f Fact) bool { return f.settings().equal(settings) }) {
			changes = append(changes, editChanges(old[0], form, compareValues(old[0].settings(), settings))...)
		}
	}
	return changes
}

// FirstLook returns what a first review must point out, since neither a server's
// summary nor its texts show it: hidden text, whom a user signs in with, what a user
// is asked for, where hosts are sent on, what apps may reach, what we could not read, and
// the settings of its packages and endpoints.
func FirstLook(facts Facts) Changes {
	d := differ{changes: HiddenText(facts)}
	for forms := range facts.subjects() {
		say := func(verb string) {
			d.added(forms)
			d.changes[len(d.changes)-1].Message = "The server " + verb + " the " + forms[0].Describe() + "."
		}
		switch kind := forms[0].Kind; {
		case kind == KindRedirect, kind == KindUnreadable:
			d.added(forms)
		case kind == KindInput, kind == KindAppAccess:
			say("asks for")
		case kind == KindAuthorizationServer, slices.ContainsFunc(forms, Fact.hasSettings):
			say("has")
		}
	}
	return d.changes.Sorted()
}
