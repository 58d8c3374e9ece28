package launch

import "slices"

// Placeholder returns the placeholder for an input of any name, such as {api_key}.
func Placeholder(name string) string { return "{" + placeholderName(name, "value") + "}" }

// PlaceholdersIn names the placeholders in a word of a shown command. repeats is true
// of {name...}.
func PlaceholdersIn(word string) (names []string, repeats bool) {
	t := shownArgument(word)
	return t.names(), t.repeats
}

// FillPlaceholders returns a word of a shown command with a value for each placeholder.
func FillPlaceholders(word string, value func(name string) string) string {
	t := shownArgument(word)
	return t.fill(value)
}

// UsualOptions returns the words that say the launch when they stand in [CommandFor]
// its package, just before the package. It is false if no words do, as for another
// program from the package or a variable that a wrapper sets.
func (l *Launch) UsualOptions() ([]string, bool) {
	if l.Kind != KindPackage || l.Package != l.spec.pkg || l.needsSourceOption() || l.spec.extras != "" || len(l.Assignments()) > 0 {
		return nil, false
	}
	use := usualLaunchers[l.launcher.ecosystem]
	if use == nil || !l.suits(use) {
		return nil, false
	}
	words, head := l.spell(use, l.specText(), l.given), slices.Concat([]string{use.name}, use.verb, use.unattended)
	if !slices.Equal(words[:len(head)], head) { // an option must come before the verb
		return nil, false
	}
	return words[len(head) : len(words)-1], true
}

// NamesCredential reports whether a variable or a header is named like a credential.
func NamesCredential(name string) bool { return isCredentialName(name) }
