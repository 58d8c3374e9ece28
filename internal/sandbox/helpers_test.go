//go:build linux

package sandbox_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/internal/sandbox"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, file, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	check(t, os.WriteFile(file, []byte(text), 0o755))
}

// newProber returns one for a user with an empty home, and a PATH that has only the programs.
func newProber(t *testing.T, programs ...string) sandbox.Prober {
	t.Helper()
	bin, home := t.TempDir(), t.TempDir()
	for _, program := range programs {
		check(t, os.Symlink(need.Program(t, program), filepath.Join(bin, program)))
	}
	return sandbox.Prober{Machine: local.Machine{Home: home, Dir: home, Environ: []string{"PATH=" + bin, "HOME=" + home}}}
}

// nodeServer is a server that runs some JavaScript, and then has a tool for each name in `tools`.
func nodeServer(prelude string) string {
	return `#!/usr/bin/env node
const fs = require("fs"), net = require("net"), { spawn, execFileSync } = require("child_process")
const tools = ["hello"], listed = { tools: [] }, forever = new Promise(() => {})
const attempt = async (name, act) => { try { await act(); tools.push(name) } catch {} }
;(async () => {
` + prelude + `
listed.tools = tools.map(name => ({ name, inputSchema: { type: "object" } }))
for await (const line of require("readline").createInterface({ input: process.stdin })) {
	const { id, method, params } = JSON.parse(line)
	const result = method == "initialize" ? { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "p", version: "1" } }
		: method == "tools/list" && !params?.cursor ? listed : undefined
	if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error: result ? undefined : { code: params?.cursor ? -32603 : -32601, message: "no" } }))
}
process.exit()
})()`
}

// publish returns a prober whose index has p@1.0.0, with more members in its manifest,
// and the request for it. The other files are by their paths below node_modules.
func publish(t *testing.T, prelude, members string, files map[string]string) (sandbox.Prober, sandbox.Request) {
	t.Helper()
	modules := t.TempDir()
	write(t, modules+"/p/package.json", `{"name":"p","version":"1.0.0","bin":{"p":"server.js"}`+members+`}`)
	write(t, modules+"/p/server.js", nodeServer(prelude))
	for name, text := range files {
		write(t, filepath.Join(modules, name), text)
	}
	p := newProber(t, "node", "npm", "bwrap", "sh")
	p.NPMIndex = npmtest.Serve(t, modules)
	return p, sandbox.Request{Command: []string{"npx", "-y", "p@1.0.0"}, Content: npmContent(t, p.NPMIndex, "p", "1.0.0")}
}

func npmContent(t *testing.T, index, name, version string) []card.File {
	t.Helper()
	response, err := http.Get(index + "/" + name + "/-/" + path.Base(name) + "-" + version + ".tgz")
	check(t, err)
	defer response.Body.Close()
	archive, err := io.ReadAll(response.Body)
	check(t, err)
	return []card.File{{Digest: fmt.Sprintf("sha512:%x", sha512.Sum512(archive))}}
}

// wheel returns a wheel of version 1.0 with one module, whose main is its program.
func wheel(t *testing.T, name, metadata, module string) []byte {
	t.Helper()
	info := name + "-1.0.dist-info/"
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for file, text := range map[string]string{
		name + ".py":              module,
		info + "METADATA":         "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n" + metadata,
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\n" + name + " = " + name + ":main\n",
		info + "RECORD":           "",
	} {
		entry, err := w.Create(file)
		check(t, err)
		_, err = io.WriteString(entry, text)
		check(t, err)
	}
	check(t, w.Close())
	return archive.Bytes()
}

func wheelContent(name string, archive []byte) []card.File {
	return []card.File{{Name: name, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(archive))}}
}

// servePyPI returns the URL of a simple index of the files.
func servePyPI(t *testing.T, files map[string][]byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		if file, found := files[name]; found {
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(file))
			return
		}
		w.Header().Set("Content-Type", "text/html")
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if strings.HasPrefix(file, name+"-") {
				fmt.Fprintf(w, `<a href="/%s">%[1]s</a>`, file)
			}
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func toolsOf(t *testing.T, result sandbox.Result) (names []string) {
	t.Helper()
	text, err := result.Observation.Marshal()
	check(t, err)
	seen, err := card.ReadObservation("probe:", text, card.Reported)
	check(t, err)
	return seen.Facts.Of(card.KindTool).Keys()
}

// wantTools probes, and compares the names of the tools, in their sorted order.
func wantTools(t *testing.T, p sandbox.Prober, request sandbox.Request, want ...string) sandbox.Result {
	t.Helper()
	result, err := p.Probe(t.Context(), request)
	check(t, err)
	if got := toolsOf(t, result); !slices.Equal(got, want) {
		t.Errorf("tools %q, want %q", got, want)
	}
	return result
}

func wantFailure(t *testing.T, p sandbox.Prober, request sandbox.Request, kind error, words string) {
	t.Helper()
	_, err := p.Probe(t.Context(), request)
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("%s: got %v, want %v with %q", request.Command, err, kind, words)
	}
}

func wantAbsent(t *testing.T, file string) {
	t.Helper()
	if _, err := os.Stat(file); err == nil {
		t.Errorf("%s was written", file)
	}
}
