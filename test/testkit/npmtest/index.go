// Package npmtest has npm indexes on loopback: an [Index] that a test publishes to,
// and [Serve] for packages that are installed already.
package npmtest

import (
	"cmp"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/test/testkit/indextest"
)

// AttestationsPath starts the path of every release's attestations.
const AttestationsPath = "/-/npm/v1/attestations/"

// An Index is an npm index that the real npm can install from. It is safe for concurrent use.
type Index struct {
	*indextest.Front

	mu       sync.Mutex
	packages map[string]*document
	// files are archives and attestations, by path.
	files map[string][]byte
}

// A document is what the index says of a package.
type document struct {
	Name     string               `json:"name"`
	Tags     map[string]string    `json:"dist-tags"`
	Versions map[string]*manifest `json:"versions"`
	Time     map[string]time.Time `json:"time"`
}

// New returns an empty index that stops with the test.
func New(t testing.TB) *Index {
	x := Start()
	t.Cleanup(x.Close)
	return x
}

// Start returns an empty index, which the caller must close.
func Start() *Index {
	x := &Index{packages: map[string]*document{}, files: map[string][]byte{}}
	x.Front = indextest.Listen(http.HandlerFunc(x.serve))
	return x
}

// Setting is the value of --package-index for this index.
func (x *Index) Setting() string { return "npm=" + x.URL }

// Publish adds a release, and returns its digest as "sha512:HEX". Publishing a version
// again swaps its bytes, and moves no tag unless the release names one.
func (x *Index) Publish(r Release) (digest string) {
	at := cmp.Or(r.At, time.Now()).UTC()
	archive := r.archive()
	sum := sha512.Sum512(archive)
	digest = fmt.Sprintf("sha512:%x", sum)
	archivePath, attestationsPath := "/"+r.Name+"/-/"+path.Base(r.Name)+"-"+r.Version+".tgz", AttestationsPath+r.Name+"@"+r.Version

	m := r.manifest()
	m.Deprecated = r.Deprecated
	m.HasInstallScript = r.Scripts["preinstall"]+r.Scripts["install"]+r.Scripts["postinstall"] != ""
	m.Dist = dist{Tarball: x.URL + archivePath, Integrity: "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
	attestations := r.attestations(x.Sigstore, digest, at)
	if attestations != nil {
		// As from a mirror, the URL has a host that is not the index's.
		m.Dist.Attestations.URL = "https://upstream.invalid" + attestationsPath
	}
	if r.Listed != "" {
		if err := json.Unmarshal([]byte(r.Listed), m); err != nil {
			panic(err)
		}
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	doc := x.packages[r.Name]
	if doc == nil {
		doc = &document{r.Name, map[string]string{}, map[string]*manifest{}, map[string]time.Time{}}
		x.packages[r.Name] = doc
	}
	if doc.Versions[r.Version] == nil || r.Tag != "" {
		doc.Tags[cmp.Or(r.Tag, "latest")] = r.Version
	}
	doc.Versions[r.Version], doc.Time[r.Version] = m, at
	x.files[archivePath], x.files[attestationsPath] = archive, attestations
	return digest
}

// Tag points a tag, such as latest, at a version.
func (x *Index) Tag(name, tag, version string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.packages[name].Tags[tag] = version
}

// Deprecate gives a published version a message, or with an empty one takes it back.
func (x *Index) Deprecate(name, version, message string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.packages[name].Versions[version].Deprecated = message
}

// Unpublish removes a version, and the package with its last one. It moves no tag.
func (x *Index) Unpublish(name, version string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.packages[name].Versions, version)
	if len(x.packages[name].Versions) == 0 {
		delete(x.packages, name)
	}
}

func (x *Index) serve(w http.ResponseWriter, r *http.Request) {
	if content, contentType := x.find(r.URL.Path); content != nil {
		indextest.Serve(w, r, contentType, content)
		return
	}
	http.NotFound(w, r)
}

func (x *Index) find(path string) (content []byte, contentType string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if doc := x.packages[path[1:]]; doc != nil {
		return encode(doc), "application/json"
	}
	return x.files[path], "application/octet-stream"
}

func encode[T any](value T) []byte {
	return indextest.Must(json.Marshal(value, json.Deterministic(true)))
}
