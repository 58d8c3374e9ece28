package npmtest

import (
	"archive/tar"
	"compress/gzip"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/launch"
)

// release is a package.json, with the address of its tarball.
type release struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Dist    struct {
		Tarball string `json:"tarball"`
	} `json:"dist"`
	Rest jsontext.Value `json:",embed"` //nolint:staticcheck // it does not know this option
}

type packument struct {
	Name     string             `json:"name"`
	Tags     map[string]string  `json:"dist-tags"`
	Versions map[string]release `json:"versions"`
}

// Serve returns the URL of an index that has every package below a node_modules folder,
// under its own name. The newest release of each is its latest. It withholds those
// whose name@version starts with one of the prefixes.
func Serve(t *testing.T, modules string, withheld ...string) string {
	t.Helper()
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	releases := map[string]map[string]release{}
	for _, dir := range installed(modules) {
		var r release
		text, err := os.ReadFile(filepath.Join(dir, "package.json"))
		if err != nil || json.Unmarshal(text, &r) != nil || releases[r.Name][r.Version].Name != "" {
			continue
		}
		if slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(r.Name+"@"+r.Version, prefix) }) {
			continue
		}
		tarball := "/" + r.Name + "/-/" + path.Base(r.Name) + "-" + r.Version + ".tgz"
		r.Dist.Tarball = server.URL + tarball
		mux.HandleFunc(tarball, func(w http.ResponseWriter, _ *http.Request) {
			if err := pack(w, dir); err != nil {
				t.Logf("packing %s: %v", dir, err)
			}
		})
		if releases[r.Name] == nil {
			releases[r.Name] = map[string]release{}
		}
		releases[r.Name][r.Version] = r
	}
	mux.HandleFunc("/{name}", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		if releases[name] == nil {
			http.NotFound(w, r)
			return
		}
		latest := slices.MaxFunc(slices.Collect(maps.Keys(releases[name])), func(a, b string) int {
			return launch.Compare(launch.Package{ID: "pkg:npm/p", Version: a}, launch.Package{ID: "pkg:npm/p", Version: b})
		})
		_ = json.MarshalWrite(w, packument{name, map[string]string{"latest": latest}, releases[name]}) // npm reports a cut answer
	})
	return server.URL
}

func installed(modules string) (dirs []string) {
	for _, pattern := range []string{"[^@.]*", "@*/*"} {
		found, _ := filepath.Glob(filepath.Join(modules, pattern)) // the patterns are well formed
		for _, dir := range found {
			dirs = slices.Concat(dirs, []string{dir}, installed(filepath.Join(dir, "node_modules")))
		}
	}
	return dirs
}

// pack writes a package's tarball, which holds none of its dependencies.
func pack(w http.ResponseWriter, dir string) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.NoCompression) // the level is valid
	defer zipped.Close()
	archive := tar.NewWriter(zipped)
	defer archive.Close()
	files := os.DirFS(dir)
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(name, "node_modules/") {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o755, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err = archive.Write(content)
		return err
	})
}
