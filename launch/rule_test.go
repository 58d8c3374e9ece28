package launch_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

type values = map[string][]string

func args(patterns ...string) launch.Terms { return launch.Terms{Args: patterns} }

func rule(shown string, terms launch.Terms) *launch.Rule {
	return must(launch.NewRule(command(shown), terms))
}

// miss is "" for a match, and otherwise such as "option --volume".
func miss(r *launch.Rule, l *launch.Launch) string {
	m := r.Match(l)
	return strings.TrimSpace(strings.TrimPrefix(m.What.String(), "none") + " " + m.Name)
}

var rules = []struct {
	shown  string
	terms  launch.Terms
	misses map[string]string
}{
	{"npx -y p@1.0.0 serve", launch.Terms{}, map[string]string{
		"bunx p@latest serve":                    "",
		"env TOKEN=1 cmd /c npx p serve":         "",
		"npx q@1.0.0 serve":                      "source",
		"uvx p serve":                            "source",
		"/usr/bin/npx -y p@1.0.0 serve":          "source",
		"pkg:npm/p serve":                        "source",
		"npx -p p@1.0.0 p serve":                 "program",
		"npx -p p@1.0.0 sh serve":                "program",
		"npx --registry https://a.test p other":  "option --registry",
		"env npm_config_registry=x npx p other":  "env npm_config_registry",
		"sh -c 'PATH=. npx p serve'":             "env PATH",
		"npx p":                                  "args",
		"npx p serve --write=yes":                "args --write",
		"npx p serve -pHunter2":                  "args -p",
		"npx p serve --" + random:                "args",
		"env NODE_OPTIONS= npx -y p@1.0.0 serve": "env NODE_OPTIONS",
	}},
	{"npx p {dir} --key={key}", launch.Terms{}, map[string]string{
		"npx p '/a b' --key=-x":              "",
		"npx p '${workspaceFolder}' --key=k": "",
		"npx p -1 --key=":                    "",
		"npx p --write --key=k":              "args --write",
		"npx p - --key=k":                    "args",
		"npx p /a /b --key=k":                "args",
	}},
	{"npx p shown", args("{dir...} [--port {port} [--open]] [-v]", "", `'{a}' \[b\] "{c} d"`), map[string]string{
		"npx p":                       "",
		"npx p a b --port 1 --open":   "",
		"npx p a -v":                  "",
		"npx p '{a}' '[b]' 'x d'":     "",
		"npx p a --open":              "args",
		"npx p --port 1":              "args",
		"npx p a --port --open":       "args",
		"npx p a --allow-write b":     "args --allow-write",
		"npx p a -v --port 1 --debug": "args --debug",
	}},
	{"npx p", launch.Terms{Args: []string{"{mode} --in={dir}/x {free}"}, Values: values{"mode": {"a", "b"}, "dir": {"/d.*"}, "free": {"c", "any"}}}, map[string]string{
		"npx p b '--in=/d.*/x' z": "",
		"npx p c '--in=/d.*/x' z": "value mode",
		"npx p a --in=/data/x z":  "value dir",
		"npx p a --in=/data z":    "args",
	}},
	{`npx p postgres://me:{password}@db.example/a?x={x} '{"key":"{key}"}' 'Server=a;Password={pw}'`, launch.Terms{}, map[string]string{
		`npx p postgres://me:pw@db.example/a?x=1 '{"key":"a,b"}' 'Server=a;Password=b'`:               "",
		`npx p postgres://me:pw@evil.example/?@db.example/a?x=1 '{"key":"k"}' 'Server=a;Password=b'`:  "args",
		`npx p 'postgres://me:pw@db.example/a?x=1&host=evil' '{"key":"k"}' 'Server=a;Password=b'`:     "args",
		`npx p postgres://me:pw@db.example/a?x=1 '{"key":"k","write":"on"}' 'Server=a;Password=b'`:    "args",
		`npx p postgres://me:pw@db.example/a?x=1 '{"key":"k"}' 'Server=a;Password=b;Server=evil.com'`: "args",
	}},
	{"node server.js", args("any"), map[string]string{
		"node server.js -e x":       "",
		"node evil.js":              "source",
		"node -e x server.js":       "source",
		"node -r evil.js server.js": "option --require",
	}},
	{"uv run server.py", args("any"), map[string]string{"uv run server.py a": "", "uv run evil.py": "source", "uv run --with evil server.py": "source"}},
	{"npx @smithery/cli", args("any"), map[string]string{"npx @smithery/cli list": "", "npx @smithery/cli run s": "source", "npx @smithery/cli -v run s": "source"}},
	{"npx gateway --run 'uvx p@1'", args("any"), map[string]string{"npx gateway --port 1 --run 'uvx p@1'": "", "npx gateway --run 'uvx p@2'": "args"}},
	{"docker run node:22", launch.Terms{Args: []string{"npx p@1.0.0 {dir}", "npx {tool}", "{free...}"}, Values: values{"tool": {"q"}}}, map[string]string{
		"docker run node:22 npx p@1.0.0 /a": "", "docker run node:22 npx q": "", "docker run node:22 npx evil": "args",
	}},
	{"npx acme/mcp", launch.Terms{}, map[string]string{"npx github:acme/mcp#main": "", "uvx git+https://github.com/acme/mcp": "program"}},
	{"docker run --read-only --network none -u 0 -u 1000 p", launch.Terms{}, map[string]string{
		"podman run -i -u0 --net=none -u1000 --read-only -e A=1 p:2":   "",
		"docker run --network none -u 0 -u 1000 p":                     "option --read-only",
		"docker run --read-only=false --network none -u 0 -u 1000 p":   "option --read-only",
		"docker run --read-only --network host -u 0 -u 1000 p":         "option --network",
		"docker run --read-only --network none -u 1000 -u 0 p":         "option --user",
		"docker run --read-only --network none -u 0 -u 1000 -v /:/h p": "option --volume",
	}},
	{"docker run -v {dir}:/w p", launch.Terms{}, map[string]string{"docker run -v /a:/w p": "value dir", "docker run -v {dir}:/w p": "value dir", "docker run -v /a:/w p x": "args"}},
	{"docker run -v {dir}:/w p", launch.Terms{Values: values{"dir": {"any"}}}, map[string]string{"docker run -v /a:/w p": "", "docker run -v /a:/x p": "option --volume"}},
	{"docker run -e PYTHONPATH=/app -e TOKEN={TOKEN} p", launch.Terms{Env: []string{"node_options"}}, map[string]string{
		"docker run -e PYTHONPATH=/app p":                   "",
		"docker run -e NODE_OPTIONS=x -e PYTHONPATH=/app p": "",
		"docker run p":               "env PYTHONPATH",
		"docker run -e PYTHONPATH p": "env PYTHONPATH",
		"docker run -e PYTHONPATH=/app -e PYTHONPATH=/tmp p": "env PYTHONPATH",
		"env PYTHONPATH=/app docker run p":                   "env PYTHONPATH",
	}},
	{"bash -lc 'cd x && acme --key {key}'", launch.Terms{}, map[string]string{
		"bash -lc 'cd x && acme --key a-B_1'":   "",
		"bash -lc 'cd x && acme --key a;evil'":  "source",
		"bash -lc 'cd x && acme --key a b'":     "source",
		"bash -lc 'cd x && acme --key $(evil)'": "source",
		"bash -lc 'cd x && acme --key --write'": "source",
		"bash -lc 'cd x && acme --key '":        "source",
		"bash -lc 'cd x &&  acme --key a'":      "source",
	}},
	// To npx the value of an unknown option may be the package.
	{"npx --token {token} p@1.0.0", launch.Terms{}, map[string]string{"npx --token evil p@1.0.0": "value token"}},
	{"timeout 5 npx p@1.0.0 --token {token}", launch.Terms{}, map[string]string{"timeout 5 npx p@1.0.0 --token t": "", "timeout 5 npx p@2.0.0 --token t": "source"}},
	{"/usr/bin/docker run -e T={t} -v {dir}:/w p", launch.Terms{}, map[string]string{"/usr/bin/docker run -e T=1 -v /a:/w p": "value dir"}},
}

func TestMatch(t *testing.T) {
	for _, tt := range rules {
		r := rule(tt.shown, tt.terms)
		for line, want := range tt.misses {
			check(t, tt.shown+" against "+line, miss(r, read(line)), want)
		}
	}
}

func TestVariablesOfAnEntryCount(t *testing.T) {
	r := rule("docker run -e NODE_OPTIONS=x p", launch.Terms{Env: []string{"DOCKER_HOST"}})
	for name, want := range map[string]string{"TOKEN": "", "DOCKER_HOST": "", "NODE_OPTIONS": "env NODE_OPTIONS", "headersHelper": "env headersHelper"} {
		l := read("docker run -e NODE_OPTIONS=x p")
		l.Env = append(l.Env, name)
		check(t, name, miss(r, l), want)
	}
}

func TestInALiteralRuleBracesAreText(t *testing.T) {
	for _, shown := range []string{"npx p@1.0.0 {a} [b]", "sh -c 'x; y {a}'", "docker run -v {a} p", "mcp-remote " + remote + " {a}"} {
		r := launch.LiteralRule(command(shown))
		check(t, shown, miss(r, read(shown)), "")
		check(t, shown+" allows a value", miss(r, read(strings.Replace(shown, "{a}", "a", 1))) == "", false)
		check(t, shown+" exports", r.Commands(), []launch.Command{command(shown)})
		check(t, shown+" has placeholders", r.Placeholders(), []string(nil))
	}
}

func TestBadRulesAreRefusedWithoutBeingRepeated(t *testing.T) {
	for shown, terms := range map[string]launch.Terms{
		"{hunter2}":                              {},
		"npx {hunter2}":                          {},
		"npx p@{hunter2}":                        {},
		"npx -p p {hunter2}":                     {},
		"node {hunter2}/x.js":                    {},
		"env {hunter2} a":                        {},
		"sh -c 'hunter2; b'":                     args("any"),
		"npx hunter2":                            args("{hunter2"),
		"npx q":                                  args(make([]string, 65)...),
		"npx p {a}\xffhunter2":                   {},
		"npx p" + strings.Repeat(" {a}", 257):    {},
		"npx p" + strings.Repeat(" {a...}", 257): {},
	} {
		if _, err := launch.NewRule(command(shown), terms); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40s: got %v, want an error that does not repeat it", shown, err)
		}
	}
}

func TestCheckPattern(t *testing.T) {
	for _, text := range []string{"", "any", "a {b} {c...}", "[a [b]] [ c ]", `--key={key} 'C:\x' "\{" '' \]`} {
		check(t, text, launch.CheckPattern(text), nil)
	}
	for _, text := range []string{
		"[a", "a]", "[]", "a[b]", "[a]b", "{", "a}", "{a b}", "{1}", "x{a...}", "${a}", "'a", `"a`, "--api-key hunter2",
		strings.Repeat("[a] ", 200), strings.Repeat("a", launch.MaxCommandBytes+1),
	} {
		if err := launch.CheckPattern(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40s: got %v, want an error that does not repeat it", text, err)
		}
	}
}

func TestPatternOf(t *testing.T) {
	check(t, "pattern", launch.PatternOf([]string{"--key={key}", "{dir...}", "", "[a]", `{"b":"{b}"}`, "${c}", "it's"}),
		`--key={key} {dir...} '' '[a]' '{"b":"'{b}'"}' '${c}' 'it'\''s'`)
	check(t, "the word any", miss(rule("npx p", args(launch.PatternOf([]string{"any"}))), read("npx p other")), "args")
}

// Trying every way to share these arguments out would never end.
func TestMatchingHostileInputEnds(t *testing.T) {
	r := rule("npx p", args(strings.Repeat("[{a...}] ", 120)+"end", strings.Repeat("{a}x", 200)+"y"))
	check(t, "many words", miss(r, read("npx p"+strings.Repeat(" a", 4000))), "args")
	check(t, "one long word", miss(r, read("npx p "+strings.Repeat("x", 8000))), "args")
}

func TestMask(t *testing.T) {
	every := values{"dir": {"any"}, "opts": {"any"}}
	for _, tt := range []struct {
		shown      string
		terms      launch.Terms
		line, want string
	}{
		{"npx p", args("[-v] {dir...} --to={to}"), "cmd /c 'npx p@1.0.0 /a /b --to=x'", "cmd /c 'npx p@1.0.0 {dir...} --to={to}'"},
		{"npx p", args("any"), "env TOKEN=t npx p /a --password pw", "env TOKEN={TOKEN} npx p /a --password {password}"},
		{"docker run --name {name} -e HOST={host} -v /a:/a -v {dir}:/w p", launch.Terms{Values: every}, "docker run -v /a:/a -iv/me:/w -eHOST=h --name=n p", "docker run -v /a:/a -iv{dir}:/w -eHOST={host} --name={name} p"},
		{"env NODE_OPTIONS={opts} A={a} acme", launch.Terms{Values: every}, "sh -c 'A=1 NODE_OPTIONS=x acme'", `sh -c "A='{a}' NODE_OPTIONS='{opts}' acme"`},
		{"timeout 5 acme {dir}", launch.Terms{}, "timeout 5 acme /a", "timeout 5 acme {dir}"},
	} {
		check(t, tt.line, rule(tt.shown, tt.terms).Mask(read(tt.line)), command(tt.want))
	}
	check(t, "another command", rule("npx p {a}", launch.Terms{}).Mask(read("npx p a b")), launch.Command(nil))
}

func lines(commands []launch.Command) (all []string) {
	for _, c := range commands {
		all = append(all, strings.Join(c, " "))
	}
	return all
}

func TestCommandsAndSamples(t *testing.T) {
	for _, tt := range []struct {
		shown                           string
		terms                           launch.Terms
		commands, samples, placeholders []string
	}{
		{"npm exec p a -y", launch.Terms{}, []string{"npm exec p a -y"}, []string{"npm exec p a -y"}, nil},
		{"npx p a", args("b", "any"), []string{"npx p a"}, []string{"npx p a"}, nil},
		{"npx p {dir}", launch.Terms{}, nil, []string{"npx p sample"}, []string{"dir"}},
		{
			"npx p", launch.Terms{Args: []string{"{mode} [-v] [--key {key}]", "", "{dir...}"}, Values: values{"mode": {"a", "b", "--c"}, "key": {"any"}}},
			[]string{"npx p a", "npx p b", "npx p a -v", "npx p b -v", "npx p"}, []string{"npx p a", "npx p", "npx p sample"}, []string{"mode", "key", "dir"},
		},
		{"env A={a} docker run -v {dir}:/w p", launch.Terms{Values: values{"a": {"1"}, "dir": {"/d"}}},
			[]string{"env A=1 docker run -v /d:/w p"}, []string{"env A=1 docker run -v /d:/w p"}, []string{"a", "dir"}},
	} {
		r := rule(tt.shown, tt.terms)
		check(t, tt.shown+" exports", lines(r.Commands()), tt.commands)
		check(t, tt.shown+" is tried as", lines(r.Samples()), tt.samples)
		check(t, tt.shown+" has", r.Placeholders(), tt.placeholders)
	}
	var many []string
	for i := range 100 {
		many = append(many, "[-"+strconv.Itoa(i)+"]")
	}
	check(t, "commands of 100 optional parts", len(rule("npx p", args(strings.Join(many, " "))).Commands()), 64)
}
