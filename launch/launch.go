package launch

import (
	"cmp"
	"slices"
	"strings"
)

// Kind is how much of a command was understood.
type Kind uint8

const (
	// KindOpaque was not read whole, and matches only word for word.
	KindOpaque Kind = iota
	// KindProgram runs an installed program, or a script with one.
	KindProgram
	// KindPackage has a launcher download a package and run it.
	KindPackage
	// KindBridge only runs mcp-remote, so it stands for a remote server.
	KindBridge
)

func (k Kind) String() string { return [...]string{"opaque", "program", "package", "bridge"}[k] }

// Option is an option of a launcher or an interpreter that changes what runs or
// what it can reach.
type Option struct {
	// Name is the same for all its spellings, such as "--volume" for -v. A Python
	// package's extras are the option "extras".
	Name  string
	Value string
}

// Launch is what a command runs. It may hold secrets, which [Launch.Shape] does not.
// Its slices share memory with the command.
type Launch struct {
	// Command is as it was written.
	Command Command
	Kind    Kind
	// Source is what runs, without its release: a package's ID, a program with its
	// script or module, or the whole of an opaque command. A bridge has none.
	Source string
	// Package is set for [KindPackage].
	Package Package
	// Launcher is the name of the program that downloads it, such as npx or docker.
	Launcher string
	// Program is what is run from the package, and empty for its default.
	Program string
	// Options are sorted by name, and those of one name are in the command's order.
	Options []Option
	Args    []string
	// Env names the variables that the command itself sets.
	Env []string
	// URL is set for [KindBridge].
	URL string
	// Packages are all that can be recognised, whatever the kind, with Package first.
	// The others are guesses, which may be the values of options and so secret.
	Packages []Package
	// URLs are those that a known bridge would dial, whatever the kind.
	URLs []string
	// Unpinned means that the same command may run other code tomorrow. For a
	// bridge it is about mcp-remote itself.
	Unpinned bool

	wrappers []wrapper
	// words are the command inside the wrappers, and Args start at argsAt.
	words  Command
	argsAt int
	given  []given
	// nests means that the arguments start another launcher.
	nests bool
	// The rest is set if there is a launcher. Its first operand is at operandAt,
	// and the spec is that word or the value of an option.
	launcher  *launcher
	operandAt int
	spec      spec
	specFrom  given
}

// Read says what a command runs. It never fails: what it cannot read is opaque.
//
// A wrapper, launcher or bridge that is given by a path could be any program, so
// it makes the command opaque; see [Command.WithBareNames].
func Read(c Command) Launch {
	l := Launch{Command: c}
	if len(c) == 0 {
		return l
	}
	if !l.read() {
		var f finder
		f.findAll(c)
		return opaque(c, f.packages, f.urls, f.launcher)
	}
	if l.usesPath() {
		return opaque(c, l.Packages, l.URLs, l.Unpinned)
	}
	return l
}

func opaque(c Command, packages []Package, urls []string, unpinned bool) Launch {
	return Launch{Command: c, Source: c.String(), Packages: packages, URLs: urls, Unpinned: unpinned}
}

// read fills in the launch as if no program were given by a path.
func (l *Launch) read() bool {
	l.wrappers, l.words = unwrap(l.Command)
	program := l.words[0]
	if program == "" || program[0] == '-' || strings.Contains(program, "=") {
		return false
	}
	name := ProgramName(program)
	if !l.readLauncher(name) && (l.launcher != nil || !l.readProgram(name)) {
		return false
	}
	l.Args = l.words[l.argsAt:]
	if len(l.Options) > 1 {
		slices.SortStableFunc(l.Options, func(a, b Option) int { return cmp.Compare(a.Name, b.Name) })
	}
	for s := range l.settings {
		if !isName(s.name) {
			return false // podman takes -e 'A*' for a pattern
		}
		l.Env = append(l.Env, s.name)
	}
	if !l.findOthers() {
		return false
	}
	if l.launcher == nil && name == bridgeName || l.Source == "pkg:npm/"+bridgeName {
		l.readBridge()
	}
	return true
}

// usesPath reports whether a program whose name we relied on is given by a path.
func (l *Launch) usesPath() bool {
	return l.reliesOnName() && hasPath(l.words[0]) || slices.ContainsFunc(l.wrappers, func(w wrapper) bool { return hasPath(w.head[0]) })
}

func (l *Launch) reliesOnName() bool { return l.Kind != KindProgram }

// findOthers adds the packages and URLs in the arguments and values. It is false
// for an unknown program that seems to run a launcher.
func (l *Launch) findOthers() bool {
	f := finder{packages: l.Packages}
	l.findInArgs(&f)
	l.nests = f.downloads
	for _, g := range l.given {
		if g.role == roleExtra || g.role == roleSource && l.launcher != nil && g != l.specFrom {
			f.addExtras(l.launcher.ecosystem, g.value)
		} else {
			f.find([]string{g.value})
		}
	}
	for _, w := range l.wrappers {
		f.find(w.assignments)
	}
	if isDigest(l.spec.pkg.Version) || l.spec.pkg.isGit() {
		f.add(l.launcher.guess(l.specText())...) // it may be revoked under another name
	}
	l.Packages, l.URLs, l.Unpinned = f.packages, f.urls, l.Unpinned || f.unpinned
	return l.Kind != KindProgram || !f.downloads
}

// findInArgs reads the arguments after each name that the program may go by.
func (l *Launch) findInArgs(f *finder) {
	if l.Package.kind() == typeSmithery {
		f.find(l.Args)
		return
	}
	f.find(l.words[l.operandAt:])
	for _, g := range l.given {
		if g.name == "--entrypoint" || g == l.specFrom {
			f.find(slices.Concat([]string{g.value}, l.Args))
		}
	}
}

const bridgeName = "mcp-remote"

// readBridge makes the launch a bridge, unless it could run anything but mcp-remote.
func (l *Launch) readBridge() {
	args := l.Args
	for len(args) > 2 && args[0] == "--header" {
		args = args[2:]
	}
	if len(args) == 0 || !strings.Contains(args[0], "://") || l.Program != "" || len(l.Options) > 0 || slices.ContainsFunc(l.Env, ChangesCode) {
		return
	}
	l.Kind, l.Source, l.Package, l.URL = KindBridge, "", Package{}, args[0]
	if !slices.Contains(l.URLs, l.URL) {
		l.URLs = append(l.URLs, l.URL)
	}
}

// ProjectFiles names what the launcher could take code or settings from, if it
// finds it in the working directory or above.
func (l *Launch) ProjectFiles() []string {
	if l.launcher == nil {
		return nil
	}
	files := slices.Clone(l.launcher.projectFiles)
	if l.launcher == pipx { // it runs a file that is named like its operand as a script
		files = append(files, l.words[l.operandAt])
	}
	return files
}
