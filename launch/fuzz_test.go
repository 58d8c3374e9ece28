package launch_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

func addCommands(f *testing.F) {
	for _, lines := range spellings {
		for _, line := range lines {
			f.Add(line)
		}
	}
	for _, table := range []map[string]string{opaque, secrets} {
		for line := range table {
			f.Add(line)
		}
	}
}

func FuzzPackage(f *testing.F) {
	for _, tt := range packages {
		f.Add(tt.raw, "1.2.3")
	}
	f.Add("pkg:pypi/p@>=1,<2", "1.5rc1")
	f.Fuzz(func(t *testing.T, text, version string) {
		p, err := launch.ParsePackage(text)
		if err != nil {
			return
		}
		checkPackage(t, p)
		release := launch.Package{ID: p.ID, Version: version}
		check(t, "order", launch.Compare(p, release), -launch.Compare(release, p))
		if p.Fits(release) && (!release.Pinned() || p.Pinned() && !p.SameVersion(release)) {
			t.Errorf("%s fits %s", p, release)
		}
	})
}

func checkPackage(t *testing.T, p launch.Package) {
	t.Helper()
	if again, err := launch.ParsePackage(p.String()); len(p.String()) <= 2048 && (err != nil || again != p) {
		t.Errorf("%#v reads back as %#v (%v)", p, again, err)
	}
}

func FuzzRead(f *testing.F) {
	addCommands(f)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := launch.ParseCommand(text)
		if err != nil || len(c.String()) > launch.MaxCommandBytes/2 || strings.Contains(strings.Join(c, ""), "\x00") {
			return
		}
		check(t, "the command as a line", command(c.String()), c)
		l := new(launch.Read(slices.Clone(c)))
		for _, p := range l.Packages {
			checkPackage(t, p)
		}
		check(t, "its own rule", miss(launch.LiteralRule(c), l), "")
		checkSpellings(t, l)
		checkShape(t, l)
		if l.Kind == launch.KindPackage {
			checkPin(t, l)
			hidden := launch.Read(slices.Concat(launch.Command{"timeout", "5"}, c))
			check(t, "behind timeout: "+packagesOf(&hidden), hidden.Unpinned && slices.Contains(hidden.Packages, l.Package), true)
		}
		check(t, "the command afterwards", l.Command, c)
	})
}

func checkSpellings(t *testing.T, l *launch.Launch) {
	same := func(what string, c launch.Command) {
		check(t, what+" "+c.String(), describe(new(launch.Read(c))), describe(l))
	}
	// Without such a variable, mcp-remote is a bridge.
	if !slices.ContainsFunc(l.Env, launch.ChangesCode) {
		same("direct", l.Direct("linux"))
		same("direct on Windows", l.Direct("windows"))
	}
	if bare := launch.Read(l.Command.WithBareNames(func(string) bool { return true })); l.Kind != launch.KindOpaque {
		same("with bare names", bare.Command)
	}
}

func checkPin(t *testing.T, l *launch.Launch) {
	for _, version := range []string{"9.8.7", commit, digest} {
		release := launch.Package{ID: l.Package.ID, Version: version}
		if !release.Pinned() || strings.HasPrefix(release.ID, "pkg:pypi/") && version != "9.8.7" {
			continue
		}
		want := *l
		want.Package = release
		pinned := new(launch.Read(l.Pin(release)))
		check(t, "pinned "+pinned.Command.String(), describe(pinned), describe(&want))
		check(t, "pinned assignments", pinned.Assignments(), l.Assignments())
	}
}

// checkShape approves the shape with every value, which must allow the launch.
func checkShape(t *testing.T, l *launch.Launch) {
	shape := l.Shape()
	if shape == nil {
		return
	}
	again := launch.Read(shape)
	check(t, "source of "+shape.String(), again.Source, l.Source)
	check(t, "release of "+shape.String(), again.Package, l.Package)
	for _, arg := range again.Args {
		if !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "{") {
			t.Errorf("the shape %s holds a value", shape)
		}
	}
	r, err := launch.NewRule(shape, launch.Terms{})
	if err != nil || slices.ContainsFunc(l.Options, func(o launch.Option) bool { return strings.HasPrefix(o.Value, "-") }) {
		return // its source has braces, or a value is one that no placeholder matches
	}
	terms := launch.Terms{Args: []string{launch.PatternOf(again.Args)}, Values: values{}}
	for _, name := range r.Placeholders() {
		terms.Values[name] = []string{launch.Any}
	}
	check(t, "the rule of "+shape.String(), miss(must(launch.NewRule(shape, terms)), l), "")
}

func FuzzShapeAndMaskHoldNoValue(f *testing.F) {
	f.Add("hunter2")
	f.Add("a=b c;{d}")
	f.Fuzz(func(t *testing.T, text string) {
		const mark = "zqz"
		value := mark + text + mark
		for shown, c := range map[string]launch.Command{
			"env A={v} UV_X={v} uvx -i {v} p {v} --a={v} -b{v}": {"env", "A=" + value, "UV_X=" + value, "uvx", "-i", value, "p", value, "--a=" + value, "-b" + value},
			"docker run --name {v} -e A={v} -v {v} p --a {v}":   {"docker", "run", "--name", value, "-eA=" + value, "-v" + value, "p", "--a", value},
			"java -D{v} -jar x {v}":                             {"java", "-D" + value, "-jar", "x", value},
		} {
			l := launch.Read(c)
			masked := rule(shown, launch.Terms{Values: values{"v": {launch.Any}}}).Mask(new(launch.Read(c)))
			if shown := slices.Concat(l.Shape(), masked).String(); strings.Contains(shown, mark) {
				t.Errorf("%s is shown as %s", c, shown)
			}
		}
	})
}

func FuzzPattern(f *testing.F) {
	f.Add(`{dir...} [--port {port} [--open]] '{a}' "{b}:c"`, "a b --port 1 {a} x:c")
	f.Add("--url=https://a:{pw}@b/{path}", "--url=https://a:c@b/d")
	f.Fuzz(func(t *testing.T, pattern, line string) {
		c := slices.Concat(launch.Command{"npx", "p"}, strings.Fields(line))
		l := new(launch.Read(c))
		if own, err := launch.NewRule(c, args(launch.PatternOf(l.Args))); err == nil {
			check(t, "the pattern of "+line, own.Match(l), must(launch.NewRule(c, launch.Terms{})).Match(l))
		}
		r, err := launch.NewRule(c[:2], args(pattern))
		if err != nil {
			check(t, "the pattern is refused alone", launch.CheckPattern(pattern) != nil, true)
			return
		}
		if miss(r, l) == "" && pattern != launch.Any && !strings.Contains(pattern, "-") {
			check(t, "a placeholder took an option", slices.ContainsFunc(l.Args, func(arg string) bool { return strings.HasPrefix(arg, "--") }), false)
		}
		check(t, "masked if allowed", r.Mask(l) != nil, miss(r, l) == "")
		for _, allowed := range slices.Concat(r.Commands(), r.Samples()) {
			if l := new(launch.Read(allowed)); len(l.Packages) == 1 { // a made-up value may name no other package
				check(t, allowed.String(), miss(r, l), "")
			}
		}
	})
}

func FuzzRedact(f *testing.F) {
	addCommands(f)
	f.Add(`npx p '$${a}' '${${b}}' --key '${c}d'`)
	f.Add("npx p " + strings.Repeat("${", 20) + "a" + strings.Repeat("}", 20))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := launch.ParseCommand(text)
		if err != nil {
			return
		}
		redacted := launch.Redact(c)
		check(t, "words", len(redacted), len(c))
		check(t, "redacted twice", launch.Redact(redacted), redacted)
		check(t, "a secret is left", launch.HasSecret(redacted), false)
		check(t, "the command afterwards", c, command(text))
	})
}
