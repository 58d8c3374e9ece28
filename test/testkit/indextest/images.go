package indextest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// Images is a real image registry that a test pushes to. It is safe for concurrent use.
type Images struct {
	*Front
	// Host is what the names of its images start with.
	Host string

	registry     http.Handler
	hasReferrers bool
}

// NewImages returns an empty registry that stops with the test. Without the referrers
// API, an image's last bundle is listed under a tag.
func NewImages(t testing.TB, referrersAPI bool) *Images {
	x := &Images{hasReferrers: referrersAPI, registry: registry.New(registry.WithReferrersSupport(referrersAPI), registry.Logger(log.New(io.Discard, "", 0)))}
	x.Front = Listen(x.registry)
	x.Host = strings.TrimPrefix(x.URL, "http://")
	t.Cleanup(x.Close)
	return x
}

// Setting is the value of --package-index for this registry.
func (x *Images) Setting() string { return "oci=" + x.Host }

const (
	manifestType = "application/vnd.oci.image.manifest.v1+json"
	indexType    = "application/vnd.oci.image.index.v1+json"
	bundleType   = "application/vnd.dev.sigstore.bundle.v0.3+json"
	// manifestFormat is filled in with a config, a layer and further members.
	manifestFormat = `{"schemaVersion":2,"mediaType":"` + manifestType + `","config":%s,"layers":[%s]%s}`
)

// Push points the tags at an image that holds content, and returns its digest.
func (x *Images) Push(repository, content string, tags ...string) (digest string) {
	manifest := fmt.Appendf(nil, manifestFormat,
		x.blob(repository, "application/vnd.oci.image.config.v1+json", []byte("{}")), x.blob(repository, "application/vnd.oci.image.layer.v1.tar", []byte(content)), "")
	for _, tag := range append(tags, digestOf(manifest)) {
		x.send(http.MethodPut, repository+"/manifests/"+tag, manifestType, manifest)
	}
	return digestOf(manifest)
}

// Attest attaches provenance to an image.
func (x *Images) Attest(repository, digest string, signer sigstoretest.Identity, at time.Time) {
	statement := sigstoretest.Statement{PredicateType: sigstoretest.SLSAProvenance, Name: x.Host + "/" + repository, Digest: digest}
	x.Attach(repository, digest, Must(x.Sigstore.State(statement, signer, at)))
}

// Attach makes a bundle refer to an image, as cosign does.
func (x *Images) Attach(repository, digest string, bundle []byte) {
	manifest := fmt.Appendf(nil, manifestFormat, x.blob(repository, "application/vnd.oci.empty.v1+json", []byte("{}")), x.blob(repository, bundleType, bundle),
		fmt.Sprintf(`,"artifactType":%q,"subject":{"mediaType":%q,"digest":%q,"size":1}`, bundleType, manifestType, digest))
	x.send(http.MethodPut, repository+"/manifests/"+digestOf(manifest), manifestType, manifest)
	if !x.hasReferrers {
		list := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"manifests":[%s]}`, indexType, descriptor(manifestType, manifest))
		x.send(http.MethodPut, repository+"/manifests/"+strings.Replace(digest, ":", "-", 1), indexType, list)
	}
}

// blob stores content, and returns its descriptor.
func (x *Images) blob(repository, mediaType string, content []byte) string {
	x.send(http.MethodPost, repository+"/blobs/uploads/?digest="+digestOf(content), mediaType, content)
	return descriptor(mediaType, content)
}

// send passes the front by, so the request is not counted.
func (x *Images) send(method, path, contentType string, body []byte) {
	req, answer := httptest.NewRequest(method, "/v2/"+path, bytes.NewReader(body)), httptest.NewRecorder() //nolint:noctx // it never leaves the process
	req.Header.Set("Content-Type", contentType)
	x.registry.ServeHTTP(answer, req)
	if answer.Code != http.StatusCreated {
		panic(fmt.Sprintf("%s %s: %d %s", method, path, answer.Code, answer.Body))
	}
}

func descriptor(mediaType string, content []byte) string {
	return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, mediaType, digestOf(content), len(content))
}

func digestOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
