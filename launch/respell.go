package launch

import (
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"
)

// CommandFor returns the usual command for a package. It is false for a package
// that no launcher here runs, or that comes from another registry than its default.
func CommandFor(p Package) (Command, bool) {
	purl, err := packageurl.FromString(p.ID)
	if err != nil {
		return nil, false
	}
	name, use, mark := strings.TrimPrefix(purl.Namespace+"/"+purl.Name, "/"), npx, "@"
	var before []string
	switch {
	case purl.Type == typeSmithery:
		before = []string{"@smithery/cli", "run"}
	case purl.Type == packageurl.TypePyPi && startsWithAny(p.Version, "<>=!~"):
		use, mark = uvx, ""
	case purl.Type == packageurl.TypePyPi:
		use = uvx
	case purl.Type == packageurl.TypeDocker && isDigest(p.Version):
		use = docker
	case purl.Type == packageurl.TypeDocker:
		use, mark = docker, ":"
	}
	if p.Version != "" {
		name += mark + p.Version
	}
	c := slices.Concat(Command{use.name}, use.verb, use.unattended, before, Command{name})
	if Read(c).Package != p {
		return nil, false
	}
	return c, true
}

// WithBareNames takes the path off each wrapper, launcher and bridge for which
// isBare reports that the bare name finds the same file. A command that would
// stay opaque is returned as it is, so that it still matches word for word.
func (c Command) WithBareNames(isBare func(path string) bool) Command {
	l := Launch{Command: c}
	if len(c) == 0 || !l.read() || !l.usesPath() {
		return c
	}
	wrappers, words := l.editable()
	programs := []*string{}
	for _, w := range wrappers {
		programs = append(programs, &w.head[0])
	}
	if l.reliesOnName() {
		programs = append(programs, &words[0])
	}
	for _, program := range programs {
		if hasPath(*program) && !isBare(*program) {
			return c
		}
		*program = baseName(*program)
	}
	return wrap(wrappers, words)
}

// AnyPath has [Command.WithBareNames] take every path for the program that it is named
// as. Use the result to deny or to describe, never to allow.
func AnyPath(string) bool { return true }

// editable returns copies of the parts that [wrap] joins into the command.
func (l *Launch) editable() ([]wrapper, Command) {
	wrappers := slices.Clone(l.wrappers)
	for i, w := range wrappers {
		wrappers[i].head, wrappers[i].assignments = slices.Clone(w.head), slices.Clone(w.assignments)
	}
	return wrappers, slices.Clone(l.words)
}

// setValue replaces the value of an option among the words that it was read from.
func (g given) setValue(words Command, value string) {
	words[g.word] = strings.TrimSuffix(words[g.word], g.value) + value
}

// Pin returns the command on one release of its package, with the same wrappers,
// launcher, options and arguments. It returns the command as it is unless release
// is a pinned release of that package.
func (l *Launch) Pin(release Package) Command {
	if l.Kind != KindPackage || release.Name() != l.Package.Name() || !release.Pinned() {
		return l.Command
	}
	words, text := slices.Clone(l.words), l.specAt(release.Version, l.launcher, l.specFrom.flag != nil)
	if l.specFrom.flag != nil {
		l.specFrom.setValue(words, text)
	} else {
		words[l.operandAt] = text
	}
	return wrap(l.wrappers, words)
}

// specAt writes the spec for an exact release, as a launcher takes it in that place.
func (l *Launch) specAt(release string, use *launcher, inOption bool) string {
	s := l.spec
	if s.mark == "==" && use != pipx && !inOption {
		s.mark = "@" // the only form that every release of uv takes as an operand
	}
	return s.at(release)
}

// Direct returns the command without its wrappers, whose variables are
// [Launch.Assignments]. On Windows cmd /c stays, since only cmd can start a script
// such as npx.cmd. An opaque command is returned as it is.
func (l *Launch) Direct(goos string) Command {
	if len(l.wrappers) == 0 {
		return l.Command
	}
	for i, w := range l.wrappers {
		if goos == "windows" && ProgramName(w.head[0]) == "cmd" {
			return wrap(l.wrappers[i:i+1], l.words)
		}
	}
	return l.words
}

// suits reports whether a launcher has every option of the launch that matters.
func (l *Launch) suits(use *launcher) bool {
	return !slices.ContainsFunc(l.given, func(g given) bool {
		return g.role != roleHarmless && g.role != roleSource && use.flags[g.name] == nil && use.global[g.name] == nil
	})
}

// spell writes the launch for a launcher, up to its first operand and without
// harmless options.
func (l *Launch) spell(use *launcher, spec string, options []given) Command {
	var global, own, sources Command
	for _, g := range options {
		switch {
		case g.role == roleHarmless:
		case g.role == roleSource && g.word == l.specFrom.word:
		case g.role == roleSource:
			sources = append(sources, g.spelt()...)
		case use.flags[g.name] == nil:
			global = append(global, g.spelt()...)
		default:
			own = append(own, g.spelt()...)
		}
	}
	operand := spec
	if l.needsSourceOption() {
		sources, operand = slices.Concat(Command{use.sourceOption(), spec}, sources), l.words[l.operandAt]
	}
	return slices.Concat(Command{use.name}, global, use.verb, use.unattended, own, sources, Command{operand})
}

// needsSourceOption reports whether the operand says more than the spec. A Python
// program may be spelt with other separators than its package.
func (l *Launch) needsSourceOption() bool {
	return l.specFrom.flag != nil && (l.Program != "" || l.words[l.operandAt] != l.spec.name)
}

func (use *launcher) sourceOption() string {
	for _, f := range use.flags {
		if f.role == roleSource {
			return f.name
		}
	}
	return ""
}

func (g given) spelt() []string {
	switch {
	case !g.valued && g.value == "":
		return []string{g.name}
	case !g.valued || isOption(g.value):
		return []string{g.name + "=" + g.value}
	}
	return []string{g.name, g.value}
}
