package indextest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// A PyPI is a Python index that a test uploads files to. It is safe for concurrent use.
type PyPI struct {
	*Front

	mu sync.Mutex
	// projects has each project's files by name, and served all else by path.
	projects map[string]map[string]listedFile
	served   map[string][]byte
}

// Upload is one file of a Python release. It needs only a project and a name.
type Upload struct {
	// Project is in normal form, and Name such as acme_mcp-1.0-py3-none-any.whl or acme_mcp-1.0.tar.gz.
	Project, Name string
	// At is when it was uploaded and signed. The default is now.
	At     time.Time
	Yanked string
	// Requires are the values of Requires-Dist.
	Requires []string
	// Files are added to the archive.
	Files map[string]string
	// Size is what the index states, if not the truth.
	Size   int
	Signer sigstoretest.Identity
}

type listedFile struct {
	Name       string            `json:"filename"`
	URL        string            `json:"url"`
	Hashes     map[string]string `json:"hashes"`
	Size       int               `json:"size"`
	UploadedAt time.Time         `json:"upload-time"`
	Yanked     string            `json:"yanked,omitempty"`
	Metadata   bool              `json:"core-metadata"`
	Provenance string            `json:"provenance,omitempty"`
}

// NewPyPI returns an empty index that stops with the test.
func NewPyPI(t testing.TB) *PyPI {
	x := &PyPI{projects: map[string]map[string]listedFile{}, served: map[string][]byte{}}
	x.Front = Listen(http.HandlerFunc(x.serve))
	t.Cleanup(x.Close)
	return x
}

// Setting is the value of --package-index for this index.
func (x *PyPI) Setting() string { return "pypi=" + x.URL + "/simple/" }

// Upload adds or replaces a file, and returns its digest as "sha256:HEX".
func (x *PyPI) Upload(u Upload) (digest string) {
	at, isWheel := cmp.Or(u.At, time.Now()), strings.HasSuffix(u.Name, ".whl")
	metadata := strings.Join(append([]string{"Metadata-Version: 2.4\nName: " + u.Project}, u.Requires...), "\nRequires-Dist: ") + "\n"
	files, pack := map[string]string{"PKG-INFO": metadata}, func(files map[string]string) []byte { return PackFolder("source", files) }
	if isWheel {
		files, pack = map[string]string{"wheel.dist-info/METADATA": metadata}, PackZip
	}
	maps.Copy(files, u.Files)
	archive := pack(files)
	digits := fmt.Sprintf("%x", sha256.Sum256(archive))
	listed := listedFile{u.Name, "../../files/" + u.Name, map[string]string{"sha256": digits}, cmp.Or(u.Size, len(archive)), at, u.Yanked, isWheel, ""}

	x.mu.Lock()
	defer x.mu.Unlock()
	x.served["/files/"+u.Name], x.served["/files/"+u.Name+".metadata"] = archive, []byte(metadata)
	if u.Signer != (sigstoretest.Identity{}) {
		path := "/integrity/" + u.Project + "/" + u.Name + "/provenance"
		statement := sigstoretest.Statement{PredicateType: "https://docs.pypi.org/attestations/publish/v1", Name: u.Name, Digest: "sha256:" + digits}
		// As from a mirror, the URL has a host that is not the index's.
		listed.Provenance, x.served[path] = "https://upstream.invalid"+path, pep740(Must(x.Sigstore.State(statement, u.Signer, at)))
	}
	if x.projects[u.Project] == nil {
		x.projects[u.Project] = map[string]listedFile{}
	}
	x.projects[u.Project][u.Name] = listed
	return "sha256:" + digits
}

func (x *PyPI) serve(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	content := x.served[r.URL.Path]
	if project := x.projects[strings.Trim(strings.TrimPrefix(r.URL.Path, "/simple"), "/")]; project != nil {
		files := slices.SortedFunc(maps.Values(project), func(a, b listedFile) int { return cmp.Compare(a.Name, b.Name) })
		content = Must(json.Marshal(map[string][]listedFile{"files": files}))
	}
	if content == nil {
		http.NotFound(w, r)
		return
	}
	Serve(w, r, "application/vnd.pypi.simple.v1+json", content)
}

// pep740 returns a provenance with the parts of one bundle.
func pep740(bundle []byte) []byte {
	var b struct {
		VerificationMaterial struct {
			Certificate struct{ RawBytes string }
			TlogEntries jsontext.Value
		}
		DSSEEnvelope struct {
			Payload    string
			Signatures []struct{ Sig string }
		}
	}
	if err := json.Unmarshal(bundle, &b, json.MatchCaseInsensitiveNames(true)); err != nil {
		panic(err)
	}
	return fmt.Appendf(nil, `{"version":1,"attestation_bundles":[{"attestations":[{"version":1,`+
		`"verification_material":{"certificate":%q,"transparency_entries":%s},"envelope":{"statement":%q,"signature":%q}}]}]}`,
		b.VerificationMaterial.Certificate.RawBytes, b.VerificationMaterial.TlogEntries, b.DSSEEnvelope.Payload, b.DSSEEnvelope.Signatures[0].Sig)
}
