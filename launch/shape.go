package launch

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/carded-mcp/carded/internal/secret"
)

// Shape is the launch without its values, so that it may be stored and shown. It
// has the source, the release, the names of the options, and the names of the
// variables that change code, in one spelling for all launchers. Every value is a
// placeholder. It is nil for an opaque command and a bridge, where the arguments
// start another launcher, and where a name could itself hold a secret.
func (l *Launch) Shape() Command {
	names := placeholderNames{}
	var shape Command
	for s := range l.settings {
		if !ChangesCode(s.name) {
			continue
		}
		if safeName(s.name) == "" {
			return nil
		}
		if !s.inContainer {
			shape = append(shape, s.name+"="+names.next(s.name))
		}
	}
	if shape != nil {
		shape = slices.Insert(shape, 0, "env")
	}
	switch {
	case l.Kind == KindPackage && !l.nests:
		shape = append(shape, l.packageShape(names)...)
	case l.Kind == KindProgram && isPlainProgram(l.words[0]):
		shape = append(shape, l.programShape(names)...)
	default:
		return nil
	}
	args, ok := argumentShapes(l.Args, names)
	shape = append(shape, args...)
	if !ok || HasSecret(shape) || len(shape.String()) > MaxCommandBytes || Read(shape).Source != l.Source {
		return nil
	}
	return shape
}

// isPlainProgram tells a program's name or path from a whole command line or a URL.
func isPlainProgram(word string) bool {
	return !strings.Contains(word, "://") && (!scriptChars.any(word) || IsAbsolute(word) && !strings.Contains(word, " -") && isName(baseName(word)))
}

// webUser is the part of an HTTP URL that signs in.
var webUser = regexp.MustCompile(`(https?://)[^/]*@`)

func (l *Launch) packageShape(names placeholderNames) Command {
	use := usualLaunchers[l.launcher.ecosystem]
	if !l.suits(use) {
		use = l.launcher
	}
	var options []given
	for _, g := range l.given {
		name, _, assigns := strings.Cut(g.value, "=")
		switch {
		case g.role == roleHarmless, g.role == roleEnv && !ChangesCode(name):
			continue
		case g.role == roleEnv && assigns:
			g.value = name + "=" + names.next(name)
		case g.role == roleEnv, !g.valued, g == l.specFrom:
		case g.role != roleSource && g.role != roleExtra || !l.namesRegistryPackages(g.value):
			g.value = names.next(g.name)
		}
		options = append(options, g)
	}
	slices.SortStableFunc(options, func(a, b given) int { return strings.Compare(a.name, b.name) })
	spec := l.specText()
	if l.spec.pkg.Pinned() {
		spec = l.specAt(l.spec.pkg.Version, use, l.needsSourceOption())
	}
	return slices.Concat(l.spell(use, webUser.ReplaceAllString(spec, "$1"), options), l.words[l.operandAt+1:l.argsAt])
}

func (l *Launch) namesRegistryPackages(list string) bool {
	return !slices.ContainsFunc(splitSpecs(list), func(text string) bool {
		s, ok := l.launcher.read(text)
		return !ok || s.pkg.isGit()
	})
}

func (l *Launch) programShape(names placeholderNames) Command {
	words := slices.Clone(l.words[:l.argsAt])
	for _, g := range l.given {
		if g.valued && g.role != roleSource {
			g.setValue(words, names.next(g.name))
		}
	}
	return words
}

func argumentShapes(args []string, names placeholderNames) (shapes []string, ok bool) {
	option := "" // the one that the next word may be the value of
	for _, arg := range args {
		name, _, joined := strings.Cut(arg, "=")
		switch {
		case arg == "-" || arg == "--":
			option = ""
		case !isOption(arg):
			arg, option = names.next(option), ""
		case arg[1] != '-' && len(name) > 2: // it may be -pPASSWORD
			arg, option = arg[:2]+names.next(arg[:2]), ""
			name = arg[:2]
		case joined:
			arg, option = name+"="+names.next(name), ""
		default:
			option = name
		}
		if isOption(arg) && arg != "-" && arg != "--" && safeName(name) == "" {
			return nil, false
		}
		shapes = append(shapes, arg)
	}
	return shapes, true
}

// maxNameBytes is longer than the names that people give, and shorter than most keys with a prefix.
const maxNameBytes = 48

// safeName returns the name of an option or a variable, or "" if it may be a value.
func safeName(name string) string {
	stem := strings.TrimPrefix(strings.TrimPrefix(name, "-"), "-")
	if len(name) > maxNameBytes || !isName(stem) || secret.LooksRandom(stem) || isIssued(stem) {
		return ""
	}
	return name
}

// placeholderNames counts the uses of each name, so that terms can narrow each placeholder alone.
type placeholderNames map[string]int

func (used placeholderNames) next(after string) string {
	stem := placeholderName(after, "arg")
	name := stem
	for used[name] > 0 {
		used[stem]++
		name = stem + strconv.Itoa(used[stem])
	}
	used[name]++
	return "{" + name + "}"
}

// placeholderName makes a placeholder's name from that of an option or a variable.
func placeholderName(after, fallback string) string {
	name := strings.ReplaceAll(strings.TrimLeft(safeName(after), "-"), ".", "-")
	if name == "" || digits[name[0]] {
		return fallback
	}
	return name
}
