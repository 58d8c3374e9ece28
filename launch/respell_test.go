package launch_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

func TestPin(t *testing.T) {
	for _, tt := range []struct{ line, release, want string }{
		{"npx -y @acme/p@latest @acme/p", "npm/@acme/p@1.2.3", "npx -y @acme/p@1.2.3 @acme/p"},
		{"npx --package=p run", "npm/p@1.2.3", "npx --package=p@1.2.3 run"},
		{"cmd /c 'npx p a'", "npm/p@1.2.3", "cmd /c 'npx p@1.2.3 a'"},
		{`env A=1 sh -c 'B="x y" npx p "#a" "{b}"'`, "npm/p@1.2.3", `env A=1 sh -c "B='x y' npx p@1.2.3 '#a' '{b}'"`},
		{"uvx 'A.b[c]>=1'", "pypi/a-b@1.2", "uvx 'A.b[c]@1.2'"},
		{"uvx --from a@latest run", "pypi/a@1.2", "uvx --from a==1.2 run"},
		{"pipx run a", "pypi/a@1.2", "pipx run a==1.2"},
		{"docker run -i localhost:5000/p:latest a", "docker/localhost:5000/p@" + digest, "docker run -i localhost:5000/p@" + digest + " a"},
		{"podman run docker.io/library/p", "docker/p@1.2.3", "podman run docker.io/library/p:1.2.3"},
		{"npx acme/mcp#main", "github/acme/mcp@" + commit, "npx acme/mcp#" + commit},
		{"uvx git+https://github.com/a/b#subdirectory=c", "github/a/b@" + commit + "#c", "uvx git+https://github.com/a/b@" + commit + "#subdirectory=c"},

		{"npx p", "npm/q@1.2.3", "npx p"},
		{"npx p", "npm/p@latest", "npx p"},
		{"timeout 5 npx p", "npm/p@1.2.3", "timeout 5 npx p"},
		{"npx @smithery/cli run p", "smithery/p@1.2.3", "npx @smithery/cli run p"},
	} {
		l := read(tt.line)
		check(t, tt.line, l.Pin(pkg(tt.release)), command(tt.want))
		check(t, tt.line+" afterwards", l.Command, command(tt.line))
	}
}

func TestDirect(t *testing.T) {
	l := read("cmd /d /c env A=1 npx p 'a b'")
	check(t, "on Linux", l.Direct("linux"), command("npx p 'a b'"))
	check(t, "on Windows", l.Direct("windows"), command("cmd /d /c npx p 'a b'"))
	check(t, "opaque", read("sh -c 'a; b'").Direct("linux"), command("sh -c 'a; b'"))
}

func TestCommandFor(t *testing.T) {
	for purl, want := range map[string]string{
		"npm/@acme/p@1.2.3":            "npx -y @acme/p@1.2.3",
		"npm/p":                        "npx -y p",
		"pypi/p@1.2":                   "uvx p@1.2",
		"pypi/p@%3E%3D1":               `uvx p\>=1`,
		"docker/ghcr.io/a/p@1.2.3":     "docker run -i --rm ghcr.io/a/p:1.2.3",
		"docker/p@" + digest:           "docker run -i --rm p@" + digest,
		"smithery/@acme/s":             "npx -y @smithery/cli run @acme/s",
		"npm/p?repository_url=example": "",
		"npm/p@npm:q":                  "",
		"npm/--help":                   "",
		"nuget/p@1.2.3":                "",
		"github/a/b@" + commit:         "",
	} {
		got, ok := launch.CommandFor(pkg(purl))
		check(t, purl, got.String(), want)
		check(t, purl+" has a command", ok, want != "")
	}
}

func TestWithBareNames(t *testing.T) {
	installed := func(path string) bool { return strings.HasPrefix(path, "/bin/") || strings.HasPrefix(path, "C:") }
	for line, want := range map[string]string{
		"/bin/npx p /bin/npx":                    "npx p /bin/npx",
		"/bin/env A=1 /bin/sh -c '/bin/uvx p'":   "env A=1 sh -c 'uvx p'",
		`cmd /c 'C:\Program Files\npx.cmd' p`:    "cmd /c npx.cmd p",
		"/bin/mcp-remote " + remote:              "mcp-remote " + remote,
		"/bin/env /bin/node x.js":                "env /bin/node x.js",
		"/bin/uv run x.py":                       "",
		"/bin/bash x.sh":                         "",
		"/bin/npx --frobnicate p":                "",
		"/bin/env /project/npx p":                "",
		"/project/mcp-remote " + remote + " -ab": "",
	} {
		c := command(line)
		check(t, line, c.WithBareNames(installed), command(cmp.Or(want, line)))
		check(t, line+" afterwards", c, command(line))
	}
}

func TestShape(t *testing.T) {
	for line, want := range map[string]string{
		"cmd /c pnpm dlx p@latest /a /b --key k --mode=m -v -- -5": "npx -y p@latest {arg} {arg2} --key {key} --mode={mode} -v -- {arg3}",
		"npx p -pHunter2 -k=v": "npx -y p -p{p} -k={k}",
		"env TOKEN=t NODE_OPTIONS=x npx --registry https://a.test p":  "env NODE_OPTIONS={NODE_OPTIONS} npx -y --registry {registry} p",
		"npx -p p -p q@1 -p ./private run":                            "npx -y --package p --package q@1 --package {package} run",
		"bunx --bun p":                                                "bunx --bun p",
		"pipx run --spec A.b==1 A.b":                                  "uvx A.b@1",
		"uvx --from a-b==1 a.b":                                       "uvx --from a-b==1 a.b",
		"uvx --from git+https://me:pw@git.example/a@main run":         "uvx --from git+https://git.example/a@main run",
		"podman run --name n -eT=t -ePATH=/x -v a:/a -v b:/b -P p:1":  "docker run -i --rm --env PATH={PATH} --publish-all --volume {volume} --volume {volume2} p:1",
		"docker -H ssh://far run p":                                   "docker --host {host} run -i --rm p",
		"npx @smithery/cli run @acme/s --key k":                       "npx -y @smithery/cli run @acme/s --key {key}",
		"java -Dpassword=pw -jar x.jar a":                             "java -D{D} -jar x.jar {arg}",
		"'/opt/My Notes/server' a":                                    "'/opt/My Notes/server' {arg}",
		"npx p --" + random:                                           "",
		"npx p '--key k'":                                             "",
		"env UV_" + random + "=1 uvx p":                               "",
		"'acme --key k'":                                              "",
		"'acme hunter2'":                                              "",
		"postgres://me:pw@db.example":                                 "",
		"node ghp_" + random:                                          "",
		"docker run node npx p":                                       "",
		"timeout 5 npx p":                                             "",
		"npx mcp-remote " + remote + " --header 'Authorization: abc'": "",
	} {
		var shape launch.Command
		if want != "" {
			shape = command(want)
		}
		check(t, line, read(line).Shape(), shape)
	}
}
