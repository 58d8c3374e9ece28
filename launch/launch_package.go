package launch

import (
	"slices"
	"strings"
)

// readLauncher reads a command that downloads a package. It sets l.launcher as
// soon as the verb shows that the command is one, even if it then fails.
func (l *Launch) readLauncher(name string) bool {
	for _, use := range launchers[name] {
		r := optionReader{words: l.words, next: 1, dialect: use.dialect}
		if !r.readVerb(use) {
			continue
		}
		l.launcher = use
		if use.late && !r.hoistOptions(use.flags) || !r.readOptions(use.flags, false) {
			return false
		}
		r.skip("--")
		l.words, l.given, l.operandAt, l.argsAt = r.words, r.given, r.next, r.next+1
		return r.next < len(r.words) && l.readPackage()
	}
	return false
}

func (r *optionReader) readVerb(use *launcher) bool {
	if len(use.verb) > 0 && !r.readOptions(use.global, false) {
		return false
	}
	for _, word := range use.verb {
		if !r.skip(word) {
			return false
		}
	}
	return true
}

// hoistOptions moves every option in front of the operands, where npm exec takes
// it to be.
func (r *optionReader) hoistOptions(table flagTable) bool {
	words := slices.Clone(r.words[:r.next])
	var operands []string
	ahead := optionReader{words: r.words, next: r.next, dialect: r.dialect}
	for ahead.next < len(r.words) && !ahead.skip("--") {
		start := ahead.next
		switch {
		case !strings.HasPrefix(r.words[start], "-"):
			operands = append(operands, r.words[start])
			ahead.next++
		case ahead.readOption(table):
			words = append(words, r.words[start:ahead.next]...)
		default:
			return false
		}
	}
	r.words = slices.Concat(words, []string{"--"}, operands, r.words[ahead.next:])
	return true
}

func (l *Launch) readPackage() bool {
	if !l.readOptions() {
		return false
	}
	var ok bool
	l.spec, ok = l.launcher.read(l.specText())
	if !ok {
		return false
	}
	if l.specFrom.flag != nil {
		l.Program = l.words[l.operandAt]
		if !isName(l.Program) {
			return false // npx may hand it to a shell
		}
		// Not so for npx, which would look for that name on the PATH too.
		if l.spec.pkg.ID == "pkg:pypi/"+pythonName(l.Program) {
			l.Program = ""
		}
	}
	if l.spec.extras != "" {
		l.Options = append(l.Options, Option{"extras", l.spec.extras})
	}
	l.Kind, l.Launcher = KindPackage, l.launcher.name
	l.Package, l.Source, l.Packages = l.spec.pkg, l.spec.pkg.ID, []Package{l.spec.pkg}
	l.Unpinned = l.Unpinned || !l.Package.Pinned()
	if l.Source == "pkg:npm/%40smithery/cli" || l.Source == "pkg:npm/smithery" {
		return l.readSmithery()
	}
	return true
}

// readOptions finds the option that names the source, and those that an approval must name.
func (l *Launch) readOptions() bool {
	for _, g := range l.given {
		switch {
		case g.role == roleHarmless, g.role == roleEnv:
		case g.role == roleSource && l.specFrom.flag == nil:
			l.specFrom = g
		case g.role == roleSource && !l.launcher.manySources:
			return false
		default:
			l.Options = append(l.Options, Option{g.name, g.value})
			l.Unpinned = l.Unpinned || g.role == roleUnlisted
		}
	}
	return true
}

func (l *Launch) specText() string {
	if l.specFrom.flag != nil {
		return l.specFrom.value
	}
	return l.words[l.operandAt]
}

// readSmithery makes the server that Smithery's CLI runs the source, so that an
// approval of the CLI covers none of them.
func (l *Launch) readSmithery() bool {
	args := l.words[l.argsAt:]
	if !slices.Contains(args, "run") {
		return true
	}
	if l.Program != "" || len(args) < 2 || args[0] != "run" {
		return false
	}
	server, ok := readSmitherySpec(args[1])
	l.Package, l.Source, l.Packages = server.pkg, server.pkg.ID, []Package{server.pkg, l.spec.pkg}
	l.argsAt, l.Unpinned = l.argsAt+2, true
	return ok
}
