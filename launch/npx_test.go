package launch_test

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/need"
)

// npmRegistry serves a package for every name, whose program prints that name and its arguments.
func npmRegistry(t *testing.T) string {
	manifest := func(name string) string {
		return fmt.Sprintf(`"name":%q,"version":"1.0.0","bin":{%q:"main.js"}`, name, name)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/{name}", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		fmt.Fprintf(w, `{"name":%q,"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{%s,"dist":{"tarball":"http://%s/%s/-/1.0.0.tgz"}}}}`, name, manifest(name), r.Host, name)
	})
	mux.HandleFunc("/{name}/-/1.0.0.tgz", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		archive := tar.NewWriter(zipped)
		defer archive.Close()
		check(t, "packing", archive.AddFS(fstest.MapFS{
			"package/package.json": {Mode: 0o644, Data: []byte("{" + manifest(name) + "}")},
			"package/main.js":      {Mode: 0o755, Data: fmt.Appendf(nil, "#!/usr/bin/env node\nconsole.log(JSON.stringify([%q, ...process.argv.slice(2)]))", name)},
		}), nil)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheRealNpmRunsWhatWasRead(t *testing.T) {
	need.Program(t, "npx")
	registry := npmRegistry(t)
	for line, kind := range map[string]launch.Kind{
		"npx -y -q -s --loglevel error --prefer-online --ignore-scripts --legacy-peer-deps aa@1.0.0 bb --package=cc -- -y": launch.KindPackage,
		"npx --yes --quiet --silent --prefer-offline --script-shell sh --before=2999-01-01 -- aa bb":                       launch.KindPackage,
		"npx -p=aa --package bb aa cc":               launch.KindPackage,
		"npm -y exec aa bb --loglevel error -- --cc": launch.KindPackage,
		"npm x aa bb --package=aa":                   launch.KindPackage,

		"npx --yes=aa bb":                     launch.KindOpaque,
		"npx --frobnicate aa bb":              launch.KindOpaque,
		"npx --logl error aa":                 launch.KindOpaque,
		"npx --no-fund aa --package=aa":       launch.KindOpaque,
		"npx --no-fund aa --loglevel=error":   launch.KindOpaque,
		"npx -yq aa bb":                       launch.KindOpaque,
		"npx bb@npm:aa":                       launch.KindOpaque,
		"npm exec -y true aa":                 launch.KindOpaque,
		"npm exec --package=aa -c 'aa bb'":    launch.KindOpaque,
		"npm exe -package aa --fund false aa": launch.KindOpaque,
		"npm init aa":                         launch.KindOpaque,
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			l := read(line)
			cmd := exec.CommandContext(t.Context(), l.Command[0], l.Command[1:]...)
			cmd.Dir = t.TempDir()
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "npm_config_registry=" + registry, "npm_config_audit=false", "npm_config_update_notifier=false"}
			out, err := cmd.Output()
			var ran []string
			if start := strings.Index(string(out), `["`); err != nil || json.Unmarshal(out[max(start, 0):], &ran) != nil {
				t.Fatalf("it printed %q (%v)", out, err)
			}
			check(t, "kind", l.Kind, kind)
			if !slices.ContainsFunc(l.Packages, func(p launch.Package) bool { return p.ID == "pkg:npm/"+ran[0] }) {
				t.Errorf("it ran %s, which is not among %s", ran[0], packagesOf(l))
			}
			if kind == launch.KindPackage {
				check(t, "source", l.Source, "pkg:npm/"+ran[0])
				check(t, "arguments", l.Args, ran[1:])
			}
		})
	}
}
