package launch

import "strings"

// interpreter is a program that runs a script, which is then part of the source.
type interpreter struct {
	verb          string
	global, flags flagTable
	// suffix is how a script's name must end, where others are subcommands.
	suffix string
}

var (
	nodeFlags = merge(
		flags(roleHarmless, "--no-warnings --no-deprecation --trace-warnings --enable-source-maps --max-old-space-size+"),
		flags(roleOption, `--require|-r= --import= --loader|--experimental-loader= --env-file= --env-file-if-exists= --conditions|-C=
			--experimental-strip-types --experimental-transform-types --experimental-modules --experimental-vm-modules
			--experimental-sqlite --permission --allow-fs-read= --allow-fs-write= --allow-child-process`))
	pythonFlags = merge(flags(roleSource, "-m="), flags(roleHarmless, "-u -B -q"), flags(roleOption, "-E -I -O -P -s -S -W= -X="))
	javaFlags   = merge(flags(roleSource, "-jar= --module|-m="),
		flags(roleOption, "--class-path|-classpath|-cp= --module-path|-p= --add-opens= --add-modules= --enable-preview -D+ -X+"))
	uvRunFlags = merge(uvResolver,
		flags(roleSource, "--module|-m= --script|-s="),
		flags(roleOption, `--extra= --all-extras --dev --no-dev --group= --all-groups --package= --no-project --active --no-sync
			--locked --frozen --exact`))

	interpreters = map[string]interpreter{
		"node": {flags: nodeFlags}, "nodejs": {flags: nodeFlags}, "tsx": {}, "ts-node": {},
		"python": {flags: pythonFlags}, "pythonw": {flags: pythonFlags}, "py": {flags: pythonFlags}, "pypy": {flags: pythonFlags},
		"java": {flags: javaFlags}, "javaw": {flags: javaFlags},
		"uv":     {verb: "run", global: uvGlobal, flags: uvRunFlags},
		"bun":    {verb: "run"},
		"deno":   {verb: "run", flags: flags(roleOption, "--allow-all|-A")},
		"go":     {verb: "run"},
		"dotnet": {suffix: ".dll"},
		"php":    {}, "ruby": {}, "perl": {}, "lua": {}, "rscript": {}, "julia": {}, "elixir": {},
		"sh": {}, "bash": {}, "zsh": {}, "dash": {},
	}
)

// runners are programs and shell builtins whose arguments say what runs, in ways
// that are not read here. An approval with any arguments would allow anything.
var runners = setOf(`env cmd powershell pwsh fish ksh busybox wsl ssh sudo doas su runuser timeout nohup nice ionice time stdbuf
	setsid xargs chroot nsenter unshare bwrap firejail flatpak flatpak-spawn sandbox-exec arch caffeinate open osascript start call
	exec eval source . command builtin trap noglob nocorrect coproc repeat
	corepack volta fnm nvm mise asdf direnv dotenv dotenvx op doppler infisical nix nix-shell conda mamba micromamba pixi
	poetry pdm pipenv hatch rye bundle composer cargo mvn gradle jbang make just docker-compose podman-compose kubectl`)

// scriptRunners are subcommands and tools that stand where a script would, and
// take the real one as an argument.
var scriptRunners = setOf("inspect watch mcp fastmcp")

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// interpreterNamed takes python3.12 for python.
func interpreterNamed(name string) (interpreter, bool) {
	in, ok := interpreters[strings.TrimRight(name, "0123456789.")]
	return in, ok
}

// runsOthers reports whether the program's name alone says little about what runs.
func runsOthers(name string) bool {
	_, interprets := interpreterNamed(name)
	return interprets || runners[name] || downloaders[name] != nil
}

// readProgram reads a command that runs an installed program, or a script with one.
func (l *Launch) readProgram(name string) bool {
	source := l.words[:1]
	l.argsAt = 1
	if in, ok := interpreterNamed(name); ok {
		source = l.readScript(in)
		if source == nil {
			return false
		}
	} else if runsOthers(name) {
		return false
	}
	l.Kind, l.Source = KindProgram, source.String()
	for _, g := range l.given {
		switch g.role {
		case roleExtra, roleUnlisted:
			return false
		case roleOption:
			l.Options = append(l.Options, Option{g.name, g.value})
		}
	}
	return true
}

// readScript returns the words that name the interpreter and its script, or nil.
func (l *Launch) readScript(in interpreter) Command {
	source := Command{l.words[0]}
	r := optionReader{words: l.words, next: 1}
	if in.verb != "" {
		if !r.readOptions(in.global, false) || !r.skip(in.verb) {
			return nil
		}
		source = append(source, in.verb)
	}
	if !r.readOptions(in.flags, true) {
		return nil
	}
	switch {
	case r.endsInSource():
		last := r.given[len(r.given)-1]
		source = append(source, last.name, last.value)
	case r.next < len(r.words):
		source = append(source, r.words[r.next])
		r.next++
	default:
		return nil
	}
	script := source[len(source)-1]
	if script == "" || startsWithAny(script, "-+@") || !strings.HasSuffix(script, in.suffix) ||
		strings.Contains(script, "://") || scriptRunners[script] || runsOthers(ProgramName(script)) {
		return nil
	}
	l.given, l.argsAt = r.given, r.next
	return source
}
