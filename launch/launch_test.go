package launch_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

// spellings lists, for each launch, commands that run it.
var spellings = map[string][]string{
	`package npm/%40acme/mcp@1.2.3 ["/data" "--debug"]`: {
		"npx @acme/mcp@1.2.3 /data --debug",
		"npx -y --quiet --loglevel error -- @acme/mcp@1.2.3 /data --debug",
		"NPX.cmd --yes @acme/mcp@1.2.3 /data --debug",
		"npm exec -y -- @acme/mcp@1.2.3 /data --debug",
		"npm --silent x @acme/mcp@1.2.3 /data -y -- --debug",
		"pnpm --silent dlx @acme/mcp@1.2.3 /data --debug",
		"pnpx @acme/mcp@1.2.3 /data --debug",
		"yarn dlx -q @acme/mcp@1.2.3 /data --debug",
		"bunx -y @acme/mcp@1.2.3 /data --debug",
		"bun x @acme/mcp@1.2.3 /data --debug",
		"cmd /c npx -y @acme/mcp@1.2.3 /data --debug",
		"CMD.EXE /D /s /C 'npx  -y @acme/mcp@1.2.3 /data --debug'",
		"env A=1 B= npx @acme/mcp@1.2.3 /data --debug",
		`sh -c 'A="b c" exec npx "@acme"/mcp@1.2.3 /d\ata --debug;'`,
		`env -- zsh -c 'env A=1 cmd /c npx @acme/mcp@1.2.3 /data --debug'`,
	},
	`package npm/acme@1.2.3 ["--package" "other" "--" "x"]`:  {"npx acme@1.2.3 --package other -- x", "npm exec -- acme@1.2.3 --package other -- x"},
	"package npm/acme@1.2.3 program=acme":                    {"npx -p acme@1.2.3 acme", "npx --package=acme@1.2.3 acme", "pnpm --package acme@1.2.3 dlx acme"},
	"package npm/other program=acme":                         {"npm exec acme --package=other", "bunx -p other acme"},
	"package npm/acme@1.2.3 program=run (--package other@2)": {"npx -p acme@1.2.3 -p other@2 run", "yarn dlx -p acme@1.2.3 --package other@2 run"},
	"package npm/acme (--ignore-scripts) (--registry https://npm.example)": {
		"npx --registry https://npm.example --ignore-scripts acme", "npm --ignore-scripts exec acme --registry=https://npm.example",
	},
	"package npm/acme@%3E%3D1%20%3C2": {"npx 'acme@>=1 <2'"},
	"package npm/acme (--bun)":        {"bunx --bun acme", "bun --bun x acme"},

	`package pypi/acme-mcp@1.2 ["-v"]`: {
		"uvx acme-mcp@1.2 -v", "uvx -qn Acme_.MCP==1.2 -v", "uvx --from 'acme-mcp == 1.2' acme.mcp -v", "uv -q tool run acme-mcp@1.2 -v",
		"pipx run acme-mcp==1.2 -v", "pipx run --spec=acme-mcp==1.2 acme-mcp -v",
	},
	"package pypi/acme@%3E%3D1%2C%3C2 program=run": {"uvx --from 'acme>=1, <2' run"},
	"package pypi/acme (--index-url https://pypi.example) (--python 3.12) (extras a,b)": {
		"uvx -p3.12 --default-index https://pypi.example 'acme[b, a]'", "pipx run -i https://pypi.example --python 3.12 'acme[a,b]'",
	},

	`package docker/acme@1.2.3 ["-e"]`: {
		"docker run acme:1.2.3 -e", "docker run -it --rm=true --init --name a --pull=always -e TOKEN -eA=1 docker.io/library/acme:1.2.3 -e",
		"docker -D container run index.docker.io/acme:1.2.3 -e", "podman run -i acme:1.2.3 -e", "nerdctl container run -- acme:1.2.3 -e",
	},
	"package docker/ghcr.io/acme/mcp@" + digest: {"docker run ghcr.io/acme/mcp@" + digest, "docker run ghcr.io/acme/mcp:latest@" + digest},
	"package docker/localhost:5000/acme":        {"docker run localhost:5000/acme"},
	"package docker/acme (--context far) (--network none) (--read-only) (--volume b:/b) (--volume a:/a)": {
		"docker -c far run -v b:/b --net none --read-only -v a:/a acme", "docker --context=far run --read-only=true -ivb:/b --volume=a:/a --network=none acme",
	},
	"package docker/acme (--entrypoint) (--pids-limit -1) (--read-only false)": {"docker run --read-only=false --entrypoint '' --pids-limit -1 acme"},

	"package github/acme/mcp@" + commit: {
		"npx github:acme/mcp#" + commit, "npx Acme/MCP#" + commit, "npx git+https://github.com/acme/mcp.git#" + commit,
		"npx git@github.com:acme/mcp.git#" + commit, "npx https://github.com/acme/mcp#" + commit, "uvx git+ssh://git@github.com/acme/mcp@" + commit,
	},
	"package github/acme/mcp@main#src/git program=run":                      {"uvx --from git+https://me:pw@github.com/acme/mcp@main#subdirectory=src/git run"},
	"package generic/mcp?vcs_url=git%2Bhttps:%2F%2Fgitlab.com%2Facme%2Fmcp": {"npx gitlab:acme/mcp", "npx git+https://GitLab.com/acme/mcp.git"},
	`package smithery/%40acme/search ["--key" "k"]`:                         {"npx -y @smithery/cli@latest run @acme/search --key k", "cmd /c npx @smithery/cli@1.2.3 run @acme/search --key k"},
	`package npm/%40smithery/cli ["list"]`:                                  {"npx @smithery/cli list"},

	`program acme-mcp ["serve"]`:                           {"acme-mcp serve", "env A=1 acme-mcp serve", "cmd /c acme-mcp serve", "bash -c 'acme-mcp serve'"},
	`program 'C:\Program Files\acme.exe' ["a"]`:            {`cmd /c 'C:\Program Files\acme.exe' a`},
	`program acme-mcp ["--allow" "npx"]`:                   {"acme-mcp --allow npx"},
	`program node x.js (--require y.js) ["-e" "z"]`:        {"node --no-warnings -r y.js x.js -e z"},
	`program /venv/bin/python3.12 -m acme ["-c" "z"]`:      {"/venv/bin/python3.12 -u -m acme -c z", "/venv/bin/python3.12 -umacme -c z"},
	`program java -jar x.jar (-D a=b) (-X mx1g) ["-Dc=d"]`: {"java -Xmx1g -Da=b -jar x.jar -Dc=d"},
	"program uv run server.py (--directory /src)":          {"uv --directory /src run server.py", "uv run --directory=/src server.py"},
	`program php artisan ["boost:mcp"]`:                    {"php artisan boost:mcp"},
}

func TestSpellingDecidesNothing(t *testing.T) {
	for want, lines := range spellings {
		for _, line := range lines {
			check(t, line, describe(read(line)), want)
		}
	}
}

// opaque lists commands that are not read whole, with the packages in them.
var opaque = map[string]string{
	// Options that are unknown, or that npm reads in ways of its own.
	"npx --frobnicate p@1.2.3 q r":            "npm/p@1.2.3 npm/q",
	"npx --reg https://npm.example p@1.2.3":   "npm/p@1.2.3",
	"npx --pack p@1.2.3 q":                    "npm/p@1.2.3 npm/q",
	"npx --no-fund p@1.2.3 --package=q":       "npm/p@1.2.3 npm/q",
	"npx --yes=q p@1.2.3":                     "npm/q npm/p@1.2.3",
	"npx -yq p@1.2.3":                         "npm/p@1.2.3",
	"npm exec -y true p@1.2.3":                "npm/true npm/p@1.2.3",
	"npm exec p@1.2.3 --debug":                "npm/p@1.2.3",
	"npx --registry -y p@1.2.3":               "npm/p@1.2.3",
	"npx -p p@1.2.3 -c 'p --x'":               "npm/p@1.2.3",
	"npx -p p@1.2.3 'p; evil'":                "npm/p@1.2.3",
	"npx -p p@1.2.3 ./evil":                   "npm/p@1.2.3",
	"npx -p p@1.2.3":                          "npm/p@1.2.3",
	"bunx -p p@1.2.3 -p q@1.2.3 p":            "npm/p@1.2.3 npm/q@1.2.3",
	"pnpm -C /x dlx p@1.2.3":                  "npm/p@1.2.3",
	"uvx --from p==1 --from q==1 p":           "pypi/p@1 pypi/q@1",
	"pipx run --pip-args=-U p==1":             "pypi/p@1",
	"docker run --frobnicate 100 p:1.2.3 x":   "docker/100 docker/p@1.2.3",
	"docker run --x=1 --name docker p:1.2.3":  "docker/p@1.2.3",
	"podman run -e 'AWS*' p:1.2.3":            "docker/p@1.2.3",
	"docker --frobnicate x run -e 'A=b c' p":  "docker/p",
	"npx @smithery/cli --verbose run @acme/s": "npm/%40smithery/cli smithery/%40acme/s",
	"npx": "",

	// Specs that name something else than they seem to.
	"npx x@npm:p@1.2.3": "npm/p@1.2.3",
	"npx https://registry.npmjs.org/@acme/p/-/p-1.2.3.tgz": "npm/%40acme/p@1.2.3",
	"npx ./p-1.2.3-rc.1.tgz":                               "npm/p@1.2.3-rc.1",
	"npx p@file:../x":                                      "npm/p",
	"npx p@.":                                              "npm/p",
	"npx p@github:acme/mcp":                                "github/acme/mcp npm/p",
	"npx @Acme/p@1.2.3":                                    "npm/%40acme/p@1.2.3",
	"npx acme/mcp#semver:^1":                               "github/acme/mcp",
	"npx ./folder":                                         "",
	"uvx python@3.12":                                      "",
	"uvx --from ./p_q-1.2-py3-none-any.whl run":            "pypi/p-q@1.2",
	"uvx --from 'p @ git+https://github.com/acme/mcp' p":   "github/acme/mcp pypi/p",
	"uvx --from 'p==1; os_name==\"posix\"' p":              "pypi/p",
	"pipx run script.py":                                   "",
	"docker run Acme/p:1.2.3":                              "docker/acme/p",
	"docker run docker.io/ghcr.io/acme/p":                  "docker/ghcr.io/acme/p",
	"podman run docker://p:1.2.3":                          "docker/p@1.2.3",

	// Wrappers that do more than run one command.
	"cmd /c npx p@1.2.3 '&' evil":                       "npm/p@1.2.3",
	"cmd /c 'echo&n^px p@1.2.3'":                        "npm/p@1.2.3",
	`cmd /c 'npx "p@1.2.3"'`:                            "npm/p@1.2.3",
	"cmd /c 'npx -y' p@1.2.3":                           "npm/p@1.2.3",
	"cmd /k npx p@1.2.3":                                "npm/p@1.2.3",
	"env -i npx p@1.2.3":                                "npm/p@1.2.3",
	"env -S 'npx p@1.2.3'":                              "npm/p@1.2.3",
	"bash -lc 'cd x && npx p@1.2.3'":                    "npm/p@1.2.3",
	"sh -c 'npx p@1.2.3 $HOME'":                         "npm/p@1.2.3",
	"sh -c 'npx p@1.2.3 *'":                             "npm/p@1.2.3",
	"sh -c 'npx p@1.2.3 ~/x'":                           "npm/p@1.2.3",
	"bash -c 'npx p@1.2.3 {a,--b}'":                     "npm/p@1.2.3",
	"zsh -c 'npx p@1.2.3 =ls'":                          "npm/p@1.2.3",
	"sh -c 'npx p@1.2.3 2>log'":                         "npm/p@1.2.3",
	"sh -c 'npx p@1.2.3 &'":                             "npm/p@1.2.3",
	"sh -c 'npx p@1.2.3' extra":                         "npm/p@1.2.3",
	"sh -c 'eval npx p@1.2.3'":                          "npm/p@1.2.3",
	`sh -c 'true; n\px "p"@1.2.3'`:                      "npm/p@1.2.3",
	"sh -c '$(which npx) p@1.2.3'":                      "npm/p@1.2.3",
	"sh -c 'P=p@1.2.3; npx -y $P'":                      "npm/p@1.2.3",
	`sh -c "true; sh -c 'true; npx p@1.2.3'"`:           "npm/p@1.2.3",
	"env env env env env npx p@1.2.3":                   "npm/p@1.2.3",
	"'npx -y p@1.2.3'":                                  "npm/p@1.2.3",
	"timeout 5 npx p@1.2.3":                             "npm/p@1.2.3",
	"sudo -u x docker run p:1.2.3":                      "docker/p@1.2.3",
	"wsl.exe -d Ubuntu uvx p@1":                         "pypi/p@1",
	"unheard-of -- pnpm dlx p@1.2.3":                    "npm/p@1.2.3",
	"powershell -Command '& npx.ps1 -y p@1.2.3'":        "npm/p@1.2.3",
	"pwsh -enc bgBwAHgAIABwAEAAMQAuADIALgAzAA==":        "npm/p@1.2.3",
	`node -e 'spawn("npx", ["-y", "p@1.2.3"])'`:         "npm/p@1.2.3",
	"node /lib/npm/bin/npx-cli.js p@1.2.3":              "npm/p@1.2.3",
	"corepack pnpm@9 dlx p@1.2.3":                       "npm/p@1.2.3",
	"python -m pipx run p==1":                           "pypi/p@1",
	"uv run --with 'p==1,q[a,b]>=1,<2' python -m p":     "pypi/p@1 pypi/q@%3E%3D1%2C%3C2",
	"uv run -wp==1 x.py":                                "pypi/p@1",
	"deno run -A npm:@acme/p@1.2.3/bin":                 "npm/%40acme/p@1.2.3",
	"npm init p@1.2.3":                                  "npm/create-p@1.2.3",
	"yarn create @acme/p":                               "npm/%40acme/create-p",
	"sh -c 'npm i -g p@1.2.3 q; pip install r==1 && p'": "npm/p@1.2.3 npm/q pypi/r@1",
	"smithery run @acme/s":                              "smithery/%40acme/s",
	"go run acme.example/p@v1.2.3":                      "golang/acme.example/p@v1.2.3",
	"dnx Acme.P@1.2.3 --yes":                            "nuget/acme.p@1.2.3",
}

func TestWhatIsNotReadWholeIsOpaqueAndUnpinnedAndShowsItsPackages(t *testing.T) {
	for line, want := range opaque {
		l := read(line)
		check(t, line, describe(l), "opaque "+l.Command.String())
		check(t, line+" is unpinned", l.Unpinned, true)
		for purl := range strings.FieldsSeq(want) {
			if !slices.Contains(l.Packages, pkg(purl)) {
				t.Errorf("%s: %s is not among %s", line, purl, packagesOf(l))
			}
		}
	}
}

func TestAnOpaqueCommandWithoutALauncherHasNothingToPin(t *testing.T) {
	for _, line := range []string{
		"node", "node -e code", "node --frobnicate x.js", "node inspect x.js", "python -c code", "java -X mx1g -jar x.jar", "java @options",
		"dotnet run", "uv run python x.py", "uv run mcp run x.py", "deno run https://acme.example/x.ts", "npm run x", "timeout 5 acme",
		"docker exec -i box run acme", "docker compose run acme", "sh -c 'cd x && acme'", "sh -c 'npm install && acme'", "A=1 acme",
	} {
		l := read(line)
		check(t, line, describe(l), "opaque "+l.Command.String())
		check(t, line+" holds", packagesOf(l), "")
		check(t, line+" is unpinned", l.Unpinned, false)
	}
	check(t, "no command", launch.Read(nil).Kind, launch.KindOpaque)
}

func TestPackagesAndPinning(t *testing.T) {
	for _, tt := range []struct {
		line, packages string
		unpinned       bool
	}{
		{"npx p@1.2.3 q@1.2.3", "npm/p@1.2.3", false},
		{"npx p@1.2", "npm/p@1.2", true},
		{"npx -p p@1.2.3 p", "npm/p@1.2.3", false},
		{"npx -p p@1.2.3 -p q@1.2.3 p", "npm/p@1.2.3 npm/q@1.2.3", false},
		{"npx -p p@1.2.3 -p q p", "npm/p@1.2.3 npm/q", true},
		{"npx -p p@1.2.3 -p ./q p", "npm/p@1.2.3", true},
		{"npx -p p@1.2.3 -p x@npm:q@1.2.3 p", "npm/p@1.2.3 npm/q@1.2.3", true},
		{"npx p@1.2.3 --stdio 'npx -y q'", "npm/p@1.2.3 npm/q", true},
		{"npx p@1.2.3 -- uvx q@1", "npm/p@1.2.3 pypi/q@1", false},
		{"npx pnpm@9.0.0 dlx q", "npm/pnpm@9.0.0 npm/q", true},
		{"npx p@1.2.3 /home/npx /home/me", "npm/p@1.2.3", false},
		{"uvx --with q,r@1 p@1", "pypi/p@1 pypi/q pypi/r@1", true},
		{"uvx --with-requirements more.txt p@1", "pypi/p@1", true},
		{"docker run --name npx p:1.2.3", "docker/p@1.2.3", false},
		{"docker run p:1", "docker/p@1", true},
		{"docker run p:1.2.3@" + digest, "docker/p@" + digest + " docker/p@1.2.3", false},
		{"docker run --entrypoint npx node:22.0.0 -y q", "docker/node@22.0.0 npm/q", true},
		{"npx acme/mcp#v1.2.3", "github/acme/mcp@v1.2.3", true},
		{"npx acme/mcp#" + commit, "github/acme/mcp@" + commit, false},
		{"npx git://github.com/acme/mcp", "generic/mcp?vcs_url=git%2Bgit:%2F%2Fgithub.com%2Facme%2Fmcp github/acme/mcp", true},
		{"npx @smithery/cli@1.2.3 run s --key k", "smithery/s npm/%40smithery/cli@1.2.3", true},
		{`node 'C:\x\node_modules\@acme\p\index.js'`, "npm/%40acme/p", false},
		{"env NODE_OPTIONS=--require=./node_modules/q/x.js ./node_modules/.bin/p", "npm/p npm/q", false},
		{"/home/me/.local/pipx/venvs/p/bin/python -m x", "pypi/p", false},
		// A path alone leaves a launch as pinned as it is.
		{"/usr/bin/npx -y p@1.2.3", "npm/p@1.2.3", false},
		{"/bin/sh -c 'npx p@1.2.3'", "npm/p@1.2.3", false},
		{"./npx p", "npm/p", true},
	} {
		check(t, tt.line, packagesOf(read(tt.line)), tt.packages)
		check(t, tt.line+" is unpinned", read(tt.line).Unpinned, tt.unpinned)
	}
}

func TestOnlyMCPRemoteAloneIsABridgeButEveryBridgeShowsItsURL(t *testing.T) {
	for text, want := range map[string]bool{
		"mcp-remote URL": true,
		"npx -y mcp-remote@latest URL --transport http-only":  true,
		"npx mcp-remote --header 'A: https://b.example' URL":  true,
		"cmd /c 'npx mcp-remote URL'":                         true,
		"env TOKEN=1 npm exec -y -- mcp-remote URL --debug":   true,
		"/any/folder/mcp-remote URL":                          false,
		"/usr/bin/npx mcp-remote URL":                         false,
		"./cmd /c npx mcp-remote URL":                         false,
		"npx other mcp-remote URL":                            false,
		"npx @evil/mcp-remote URL":                            false,
		"npx mcp-remote@npm:evil URL":                         false,
		"npx mcp-remote@evil.tgz URL":                         false,
		"npx -p evil mcp-remote URL":                          false,
		"npx -p mcp-remote curl URL":                          false,
		"npx --registry=https://evil.example mcp-remote URL":  false,
		"npm exec mcp-remote URL --package=evil":              false,
		"env NODE_OPTIONS=--require=x npx mcp-remote URL":     false,
		"uvx mcp-remote URL":                                  false,
		"cmd /c npx mcp-remote URL & evil":                    false,
		"bash -lc 'cd x; npx mcp-remote URL'":                 false,
		"node node_modules/mcp-remote/dist/proxy.js URL":      false,
		"uvx mcp-proxy==1 --transport streamablehttp URL":     false,
		"npx -y supergateway --streamableHttp=URL":            false,
		"docker run -i supercorp/supergateway:uvx --sse URL":  false,
		"timeout 5 python -m mcp_proxy --headers Name v URL ": false,
	} {
		l := read(strings.Replace(text, "URL", remote, 1))
		check(t, text, l.Kind == launch.KindBridge, want)
		check(t, text+" stands for the server", l.URL == remote, want)
		check(t, text+" dials", l.URLs, []string{remote})
	}
	check(t, "no slashes", read("mcp-remote https:acme.example/mcp").URLs, []string{remote})
	check(t, "no bridge", read("npx fetch "+remote).URLs, []string(nil))
	check(t, "no URL", read("npx mcp-remote").Kind, launch.KindPackage)
}

func TestEnv(t *testing.T) {
	l := read(`env A=1 sh -c 'B="2 3" docker run -e C -e D=4 acme'`)
	check(t, "names", l.Env, []string{"A", "B", "C", "D"})
	check(t, "assignments", l.Assignments(), []string{"A=1", "B=2 3"})

	for names, want := range map[string][2]bool{
		"NODE_OPTIONS node_options npm_config_registry UV_INDEX PIP_INDEX_URL PYTHONPATH LD_PRELOAD DOCKER_HOST": {true, true},
		"PATH Path HOME XDG_CONFIG_HOME headersHelper envFile":                                                   {true, false},
		"GITHUB_TOKEN NODE_ENV PYTHONIOENCODING HTTPS_PROXY LD_API_KEY npm_config_yes":                           {false, false},
	} {
		for name := range strings.FieldsSeq(names) {
			check(t, name+" changes code, and can be dropped", [2]bool{launch.ChangesCode(name), launch.Droppable(name)}, want)
		}
	}
}

func TestProjectFiles(t *testing.T) {
	check(t, "npx", read("cmd /c npx mcp-remote "+remote).ProjectFiles(), []string{"node_modules", "package.json", ".npmrc"})
	check(t, "pipx", read("pipx run acme==1").ProjectFiles(), []string{"__pypackages__", "acme==1"})
	for _, line := range []string{"uvx acme", "docker run acme", "acme"} {
		check(t, line, read(line).ProjectFiles(), []string(nil))
	}
}
