// Package conformance_test runs the official MCP conformance suite through the built guard.
package conformance_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

const (
	withSessions    = "2025-11-25"
	withoutSessions = "2026-07-28"
)

var eras = []string{withSessions, withoutSessions}

// programs is the folder into which the tests build.
var programs string

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if flag.Arg(0) == "host" {
		err = actAsHost(flag.Arg(1), flag.Arg(2))
	} else if programs, err = os.MkdirTemp("", "carded-conformance-"); err == nil {
		pgtest.Main(m)
		err = os.RemoveAll(programs)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var buildCarded = sync.OnceValues(func() (string, error) { return binary.Build(context.Background(), "cmd/carded", programs) })

// carded returns the program as a host of the registry runs it. It finds no browser, and
// the test fails if it asks for anything beyond loopback, which is what goes to a proxy.
func carded(t *testing.T, registry *registrytest.Registry) binary.Program {
	path, err := buildCarded()
	must(t, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the guard asked for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	home := t.TempDir()
	return binary.Program{Path: path}.With("CARDED_URL="+registry.URL, "CARDED_TOKEN="+registry.As(v1.Host, trust.DefaultOrg).Token,
		"PATH="+home, "HOME="+home, "XDG_CACHE_HOME="+home, "XDG_CONFIG_HOME="+home,
		"HTTP_PROXY="+proxy.URL, "HTTPS_PROXY="+proxy.URL, "NO_PROXY=", "no_proxy=")
}

// suite is the installed npm package, and a Node.js that can run it.
type suite struct{ node, dir string }

func findSuite(t *testing.T) suite {
	s := suite{need.Program(t, "modern-node"), filepath.Join(need.NodeModules(t), "@modelcontextprotocol", "conformance")}
	if _, err := os.Stat(s.dir); err != nil {
		need.Missing(t, "the conformance suite is not installed: %v", err)
	}
	return s
}

// requirements are the scenarios that one revision of MCP requires.
type requirements struct{ Server, Client []string }

func (s suite) requirements(t *testing.T, era string) (required requirements) {
	text, err := os.ReadFile(filepath.Join(s.dir, "requirements", era+".yaml"))
	must(t, err)
	must(t, yaml.Unmarshal(text, &required))
	if len(required.Server) == 0 || len(required.Client) == 0 {
		t.Fatalf("the suite requires nothing for %s", era)
	}
	return required
}

// check is one of the things that a scenario looks at.
type check struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
	Error  string `json:"errorMessage"`
}

func (c check) passed() bool { return c.Status == "SUCCESS" }
func (c check) failed() bool { return c.Status == "FAILURE" || c.Status == "WARNING" }

// outcome is what one scenario found, and what its client wrote on stderr.
type outcome struct {
	checks []check
	stderr string
}

var resultFolder = regexp.MustCompile(`^(.*)-\d{4}-\d\d-\d\dT[\d-]+Z$`)

// run returns the outcome of each scenario by its name, which for a server's has server- before it.
func (s suite) run(t *testing.T, env []string, args ...string) map[string]outcome {
	dir := t.TempDir()
	program := binary.Program{Path: s.node, Env: env}
	result, err := program.Run(t.Context(), append([]string{"--import", "./testdata/loopback.mjs", filepath.Join(s.dir, "dist", "index.js")}, append(args, "--output-dir", dir)...)...)
	must(t, err)
	files, _ := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	nested, _ := filepath.Glob(filepath.Join(dir, "auth", "*", "checks.json"))
	outcomes := map[string]outcome{}
	for _, file := range append(files, nested...) {
		var found outcome
		text, err := os.ReadFile(file)
		must(t, err)
		must(t, json.Unmarshal(text, &found.checks, jsontext.AllowInvalidUTF8(true)))
		stderr, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "stderr.txt")) // only a client has one
		found.stderr = string(stderr)
		folder, err := filepath.Rel(dir, filepath.Dir(file))
		must(t, err)
		outcomes[resultFolder.ReplaceAllString(filepath.ToSlash(folder), "$1")] = found
	}
	if len(outcomes) == 0 {
		t.Fatalf("the suite ran nothing:\n%s%s", result.Stdout, result.Stderr)
	}
	return outcomes
}

var buildReferenceServer = sync.OnceValues(func() (string, error) {
	path := filepath.Join(programs, "everything-server")
	output, err := exec.Command("go", "build", "-o", path, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
})
