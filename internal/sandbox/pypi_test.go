//go:build linux

package sandbox_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/sandbox"
	"github.com/carded-mcp/carded/test/testkit/need"
)

// pythonServer has a tool for its dependency, its argument, and whether it sees the user's pip.
const pythonServer = `
import importlib.util, json, sqlite3, ssl, sys, d
def main():
	tools = [d.NAME, sys.argv[1]] + ["pip"] * bool(importlib.util.find_spec("pip"))
	results = {
		"initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "p", "version": "1"}},
		"tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in tools]}}
	for request in map(json.loads, sys.stdin):
		answer = {"result": results[request["method"]]} if request["method"] in results else {"error": {"code": -32601, "message": "no"}}
		if "id" in request:
			print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`

const wheelName = "p-1.0-py3-none-any.whl"

// pythonProber returns one that installs with uv or pip.
func pythonProber(t *testing.T, installer string) sandbox.Prober {
	t.Helper()
	p := newProber(t, "bwrap")
	if installer == "uv" {
		p = newProber(t, "bwrap", "uv")
	}
	python, err := exec.Command(need.Program(t, "python3"), "-c", "import sys, pip; print(sys.executable)").Output()
	if err != nil {
		need.Missing(t, "python3 has no pip")
	}
	write(t, binOf(p)+"/python3", "#!/bin/sh\nexec "+strings.TrimSpace(string(python))+` "$@"`)
	return p
}

// sourceArchive writes a file when it is built.
func sourceArchive(t *testing.T, mark string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	check(t, w.AddFS(fstest.MapFS{
		"d-1.0/pyproject.toml": {Data: []byte("[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n")},
		"d-1.0/backend.py":     {Data: fmt.Appendf(nil, "open(%q, 'w')", mark)},
	}))
	check(t, w.Close())
	return archive.Bytes()
}

func TestPyPI(t *testing.T) {
	t.Parallel()
	for _, installer := range []string{"uv", "pip"} {
		t.Run(installer, func(t *testing.T) {
			t.Parallel()
			p, mark := pythonProber(t, installer), t.TempDir()+"/built"
			server := wheel(t, "p", "Provides-Extra: all\nRequires-Dist: d; extra == 'all'\n", pythonServer)
			request := sandbox.Request{Command: []string{"uvx", "p[all]@1.0", "argument"}, Content: wheelContent(wheelName, server)}
			p.PyPIIndex = servePyPI(t, map[string][]byte{wheelName: server, "d-1.0-py3-none-any.whl": wheel(t, "d", "", `NAME = "dependency"`)})
			if result := wantTools(t, p, request, "argument", "dependency"); !slices.Equal(result.Checked, []string{request.Content[0].Digest}) {
				t.Errorf("checked %q", result.Checked)
			}

			swapped := request
			swapped.Content = wheelContent(wheelName, []byte("what was recorded"))
			wantFailure(t, p, swapped, sandbox.ErrOtherBytes, "nothing was run")
			swapped.Content = []card.File{{Name: "p-1.0.tar.gz", Digest: request.Content[0].Digest}}
			wantFailure(t, p, swapped, sandbox.ErrUnsupported, "no wheel")

			// A dependency is not built, whether the index has only its source, or a URL names that.
			p.PyPIIndex = servePyPI(t, map[string][]byte{wheelName: server, "d-1.0.zip": sourceArchive(t, mark)})
			wantFailure(t, p, request, nil, "installing pkg:pypi/p@1.0")
			server = wheel(t, "p", "Requires-Dist: d @ "+p.PyPIIndex+"/d-1.0.zip\n", pythonServer)
			p.PyPIIndex = servePyPI(t, map[string][]byte{wheelName: server})
			wantFailure(t, p, sandbox.Request{Command: []string{"uvx", "p@1.0"}}, nil, "installing pkg:pypi/p@1.0")
			wantAbsent(t, mark)
		})
	}
}
