package launch

import (
	"slices"
	"strings"
)

// MismatchKind is the part of a launch that a rule does not allow. After
// [MismatchNone], a greater one is a nearer miss.
type MismatchKind uint8

const (
	// MismatchNone means that the rule allows the launch.
	MismatchNone MismatchKind = iota
	// MismatchSource is another package, program, script or opaque command.
	MismatchSource
	// MismatchProgram is another program from the same package.
	MismatchProgram
	// MismatchOption is an option that is added, missing or has another value.
	MismatchOption
	// MismatchEnv is the same for a variable that changes code.
	MismatchEnv
	// MismatchArgs means that no pattern stands for the arguments.
	MismatchArgs
	// MismatchValue means that only a placeholder's value is not among those named.
	MismatchValue
)

func (k MismatchKind) String() string {
	return [...]string{"none", "source", "program", "option", "env", "args", "value"}[k]
}

// Mismatch is the farthest way in which a launch differs from what a rule allows.
type Mismatch struct {
	What MismatchKind
	// Name is that of the option, variable or placeholder, if there is one that is
	// safe to show. It is never a value.
	Name string
}

// Match compares a launch with the rule, and ignores the release of its package.
// Names that the caller adds to l.Env, such as those of a host's entry, count too.
func (r *Rule) Match(l *Launch) Mismatch {
	shown := &r.launch
	switch {
	case l.Kind != shown.Kind, !r.wordForWord() && l.Source != shown.Source:
		return Mismatch{What: MismatchSource}
	// npx and uvx run different programs from one git repository.
	case l.Kind == KindPackage && (l.Program != shown.Program || l.launcher.ecosystem != shown.launcher.ecosystem):
		return Mismatch{What: MismatchProgram}
	}
	m := r.matchArgs(r.subject(l))
	if m.What == MismatchArgs && r.wordForWord() {
		return Mismatch{What: MismatchSource}
	}
	if m.What == MismatchNone && l.nests && !r.wordForWord() && !r.namesNested(l) {
		m.What = MismatchArgs
	}
	if len(l.Env)+len(r.settings) > 0 {
		m = farther(r.matchEnv(l), m)
	}
	return farther(matchNamed(r.options, l.Options, MismatchOption), m)
}

// namesNested reports whether the rule itself names every package that the
// arguments would have another launcher download. A free value may choose none.
func (r *Rule) namesNested(l *Launch) bool {
	args := r.launch.Args
	if p, steps, ok := r.matchingPattern(l.Args); ok && !r.anyArgs {
		args = slices.Clone(l.Args)
		for i, at := range steps {
			if !r.isNamed(&p[at].template) {
				args[i] = p[at].shown()
			}
		}
	}
	named := Read(slices.Concat(l.words[:l.argsAt], args)).Packages
	return !slices.ContainsFunc(Read(l.words).Packages, func(p Package) bool { return !slices.Contains(named, p) })
}

// isNamed reports whether the terms list every word that a template matches.
func (r *Rule) isNamed(t *template) bool {
	return !slices.ContainsFunc(t.names(), func(name string) bool {
		_, narrowed := scope{values: r.terms.Values}.allowed(name)
		return !narrowed
	})
}

// matchingPattern returns the first pattern that allows the arguments, and the step that each matches.
func (r *Rule) matchingPattern(args []string) (p pattern, steps []int, ok bool) {
	for _, p := range r.patterns {
		if steps, ok := p.stepsFor(args, false); ok {
			return p, steps, true
		}
	}
	return nil, nil, false
}

func farther(a, b Mismatch) Mismatch {
	if a.What == MismatchNone || b.What != MismatchNone && b.What < a.What {
		return b
	}
	return a
}

func (r *Rule) matchEnv(l *Launch) Mismatch {
	own := map[string]int{}
	for s := range l.settings {
		own[s.name]++
	}
	for _, name := range l.Env {
		own[name]--
		if own[name] < 0 && r.decides(name) {
			return Mismatch{MismatchEnv, safeName(name)}
		}
	}
	if r.wordForWord() {
		return Mismatch{}
	}
	return matchNamed(r.settings, r.decisiveSettings(l), MismatchEnv)
}

// matchNamed compares two lists that are sorted by name.
func matchNamed(want []namedTemplate, got []Option, what MismatchKind) Mismatch {
	var m Mismatch
	for i := range max(len(want), len(got)) {
		switch {
		case i == len(got), i < len(want) && lowerASCII(want[i].name) < lowerASCII(got[i].Name):
			return Mismatch{what, safeName(want[i].name)}
		case i == len(want), want[i].name != got[i].Name, !want[i].matches(got[i].Value, true):
			return Mismatch{what, safeName(got[i].Name)}
		case !want[i].matches(got[i].Value, false):
			m = farther(m, Mismatch{MismatchValue, want[i].narrowed})
		}
	}
	return m
}

func (r *Rule) matchArgs(args []string) Mismatch {
	if r.anyArgs {
		return Mismatch{}
	}
	for _, p := range r.patterns {
		if p.matches(args) {
			return Mismatch{}
		}
	}
	for _, p := range r.patterns {
		steps, ok := p.stepsFor(args, true)
		for i := 0; ok && i < len(args); i++ {
			if s := &p[steps[i]]; !s.matches(args[i], false) {
				return Mismatch{MismatchValue, s.narrowed}
			}
		}
	}
	return Mismatch{MismatchArgs, r.unknownOption(args)}
}

// unknownOption names the first option among the arguments that no pattern has.
func (r *Rule) unknownOption(args []string) string {
	known := map[string]bool{}
	for _, p := range r.patterns {
		for i := range p {
			if p[i].isWord() {
				known[variableName(p[i].parts[0].text)] = true
			}
		}
	}
	at := slices.IndexFunc(args, func(arg string) bool { return isOption(arg) && !known[variableName(arg)] })
	if at < 0 {
		return ""
	}
	name := variableName(args[at])
	if !strings.HasPrefix(name, "--") {
		name = name[:min(len(name), 2)] // the rest may be its value
	}
	return safeName(name)
}
