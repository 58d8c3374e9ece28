//go:build linux

package sandbox_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/sandbox"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

func TestInstallingRunsNoScript(t *testing.T) {
	t.Parallel()
	mark := t.TempDir() + "/ran"
	scripts := fmt.Sprintf(`,"scripts":{"preinstall":"echo >%s","install":"echo >%[1]s","postinstall":"echo >%[1]s","prepare":"echo >%[1]s"}`, mark)
	p, request := publish(t, `tools.push(require("d"))`, scripts+`,"dependencies":{"d":"1.0.0"}`, map[string]string{
		"p/.npmrc":       "ignore-scripts=false",
		"d/package.json": `{"name":"d","version":"1.0.0"` + scripts + `}`,
		"d/index.js":     `module.exports = "dependency"`,
	})
	// The user's own settings name the index, and the working directory's count for nothing.
	write(t, p.Machine.Home+"/.npmrc", "ignore-scripts=false\npackage-lock=false\nglobal=true\nregistry="+p.NPMIndex)
	p.NPMIndex, p.Machine.Dir = "", t.TempDir()
	write(t, p.Machine.Dir+"/.npmrc", "offline=true")
	wantTools(t, p, request, "dependency", "hello")
	wantAbsent(t, mark)
}

func TestTheInstallerSeesNoToken(t *testing.T) {
	t.Parallel()
	p, seen := newProber(t, "node", "bwrap"), t.TempDir()+"/environment"
	write(t, binOf(p)+"/npm", "#!/bin/sh\nexport >"+seen+"; exit 1")
	p.Machine.Environ = append(p.Machine.Environ, "CARDED_TOKEN=hunter2", "npm_config_proxy=kept")
	wantFailure(t, p, sandbox.Request{Command: []string{"npx", "p@1.0.0"}}, nil, "npm: exit status 1")
	if text, _ := os.ReadFile(seen); strings.Contains(string(text), "hunter2") || !strings.Contains(string(text), "kept") {
		t.Errorf("npm had %s", text)
	}
}

func TestADependencyFromElsewhereIsRefused(t *testing.T) {
	t.Parallel()
	mark, dir := t.TempDir()+"/ran", t.TempDir()
	write(t, dir+"/package.json", fmt.Sprintf(`{"name":"d","version":"1.0.0","scripts":{"prepare":"echo >%s"}}`, mark))
	need.Program(t, "git")
	commit := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm t")
	commit.Dir = dir
	check(t, commit.Run())
	elsewhere := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(elsewhere.Close)
	for _, source := range []string{"git+file://" + dir, "file:" + dir, elsewhere.URL + "/d.tgz"} {
		p, request := publish(t, "", `,"dependencies":{"d":"`+source+`"}`, nil)
		check(t, os.Symlink(need.Program(t, "git"), binOf(p)+"/git"))
		wantFailure(t, p, request, nil, "installing pkg:npm/p@1.0.0") // the words depend on npm's version
	}
	wantAbsent(t, mark)
}

func TestAShrinkwrappedPackageFromAPrivateIndex(t *testing.T) {
	t.Parallel()
	index := npmtest.New(t)
	index.Publish(npmtest.Release{Name: "d", Version: "1.0.0"})
	digest := index.Publish(npmtest.Release{
		Name: "@acme/p", Version: "1.0.0", Tools: []string{"hello"}, Dependencies: map[string]string{"d": "1"}, Listed: `{"_hasShrinkwrap":true}`,
		Files: map[string]string{"npm-shrinkwrap.json": `{"lockfileVersion":3,"packages":{"":{"dependencies":{"d":"1"}},"node_modules/d":{"version":"1.0.0"}}}`},
	})
	index.Require("Bearer hunter2")
	p := newProber(t, "node", "npm", "bwrap")
	p.NPMIndex = strings.Replace(index.URL, "://", "://hunter2@", 1)
	wantTools(t, p, sandbox.Request{Command: []string{"npx", "@acme/p@1.0.0"}, Content: []card.File{{Digest: digest}}}, "hello")
}

func TestSwappedBytesAreRefused(t *testing.T) {
	t.Parallel()
	mark := t.TempDir() + "/ran"
	_, recorded := publish(t, "", "", nil)
	p, _ := publish(t, fmt.Sprintf(`fs.writeFileSync(%q, "")`, mark), "", nil)
	p.Isolation = sandbox.None // where a start would show
	wantFailure(t, p, recorded, sandbox.ErrOtherBytes, "nothing was run")
	wantAbsent(t, mark)
}

func TestAServerGetsDummies(t *testing.T) {
	t.Parallel()
	p, request := publish(t, `
for (const name of ["ACME_API_KEY", "ACME_BASE_URL"]) if (!process.env[name]) throw new Error("set " + name + ", or NODE_OPTIONS, LD_PRELOAD or CARDED_TOKEN")
const [folder, port, literal] = process.argv.slice(2)
tools.push(process.env.MODE, port, new URL(process.env.ACME_BASE_URL).host, "files:" + (fs.readdirSync(folder).length + fs.readdirSync(literal).length))`, "", nil)
	write(t, p.Machine.Home+"/secret", "hunter2")
	request.Command = slices.Concat([]string{"env", "MODE=all"}, request.Command, []string{"{arg}", "--port={port}", p.Machine.Home})
	request.Variables = []string{"DECLARED", "MODE", "NODE_PATH"}
	result := wantTools(t, p, request, "--port=8080", "all", "carded-probe.invalid", "files:0", "hello")
	if want := []string{"ACME_API_KEY", "ACME_BASE_URL", "DECLARED"}; !slices.Equal(result.Dummies, want) {
		t.Errorf("dummies %q, want %q", result.Dummies, want)
	}
}

func TestAFailureSaysWhy(t *testing.T) {
	t.Parallel()
	for prelude, words := range map[string]string{
		`console.error("no \x1b[2Jdatabase"); process.exit(1)`:                          "[2Jdatabase",
		`console.error("set NEXT_" + Object.keys(process.env).length); process.exit(1)`: "set NEXT_",
		`listed.nextCursor = "2"`: "tools/list",
	} {
		p, request := publish(t, prelude, "", nil)
		_, err := p.Probe(t.Context(), request)
		if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%s: %q", prelude, err)
		}
	}
}

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	t.Parallel()
	for command, words := range map[string]string{
		"npx --registry http://npm.example p@1.0.0": "--registry",
		"npx -p p@1.0.0 -p q@1.0.0 p":               "--package",
		"env NODE_OPTIONS=--inspect npx p@1.0.0":    "NODE_OPTIONS",
		"uvx --no-binary p@1.0":                     "--no-binary",
		"docker run --privileged p:1.0.0":           "--privileged",
		"docker run --network host p:1.0.0":         "--network",
		"npx github:acme/p":                         "is not from an npm, PyPI or image index",
		"node server.js":                            "not one launcher",
	} {
		wantFailure(t, newProber(t), sandbox.Request{Command: strings.Fields(command)}, sandbox.ErrUnsupported, words)
	}
}
