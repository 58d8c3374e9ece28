package index_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

// No test here dials anything but its own servers: see confined.

func TestAnIndexLeadsToNoOtherPrivateAddress(t *testing.T) {
	npm, indexes := openNPM(t)
	neighbour := npmtest.New(t)
	for _, private := range []string{neighbour.URL, "https://10.0.0.1", "https://[fd00::1]"} {
		npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0", Listed: `{"dist":{"tarball":"` + private + `/mcp.tgz"}}`})
		check(t, "an archive at "+private, codeOf(indexes.Release(t.Context(), purl("pkg:npm/mcp"))), string(fetch.CodeAddressBlocked))

		restore := npm.Intercept("", indextest.Status(http.StatusFound, "Location", private+"/mcp"))
		host := strings.TrimPrefix(npm.URL, "http://")
		for setting, pkg := range map[string]string{npm.Setting(): "pkg:npm/mcp", "pypi=" + npm.URL: "pkg:pypi/mcp", "oci=" + host: "pkg:docker/" + host + "/mcp"} {
			check(t, pkg+" redirected to "+private, codeOf(open(t, npm.Front, setting).Check(t.Context(), purl(pkg), index.Memory{})), string(fetch.CodeAddressBlocked))
		}
		restore()
	}
	check(t, "the neighbour's requests", len(neighbour.Requests()), 0)
}

func TestACredentialGoesOnlyToItsIndex(t *testing.T) {
	t.Parallel()
	npm, store := npmtest.New(t), npmtest.New(t)
	cfg := confined(t)
	cfg.Networks = must(fetch.ParseNetworks("loopback"))
	indexes := openWith(t, npm.Front, strings.Replace(npm.Setting(), "://", "://me:p%40ss@", 1), cfg)
	npm.Require("Basic bWU6cEBzcw==")
	archive := indextest.PackFolder("package", files{"package.json": "{}"})
	store.Intercept("", func(w http.ResponseWriter, r *http.Request) {
		check(t, "the store's Authorization", r.Header.Get("Authorization"), "")
		_, _ = w.Write(archive)
	})
	npm.Intercept(".tgz", indextest.Status(http.StatusFound, "Location", store.URL+"/redirected"))
	npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0", Archive: archive})
	npm.Publish(npmtest.Release{Name: "mcp", Version: "2.0.0", Archive: archive, Listed: `{"dist":{"tarball":"` + store.URL + `/named"}}`})
	must(indexes.Release(t.Context(), purl("pkg:npm/mcp@1")))
	must(indexes.Release(t.Context(), purl("pkg:npm/mcp@2")))
	check(t, "the store's requests", store.Requests(), []string{"/redirected", "/named"})
}

func TestAnIndexTakesMoreRequestsAtOnceThanASite(t *testing.T) {
	npm, indexes := openNPM(t)
	const atOnce = 15
	var arrived, checks sync.WaitGroup
	arrived.Add(atOnce)
	npm.Intercept("", func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		http.NotFound(w, r)
	})
	for range atOnce {
		checks.Go(func() {
			check(t, "code", codeOf(indexes.Check(t.Context(), purl("pkg:npm/mcp"), index.Memory{})), index.ProblemNoSuchPackage)
		})
	}
	checks.Wait()
}

func TestOnlyNamedIndexesAreAsked(t *testing.T) {
	settings := must(index.ParseSettings([]string{"npm=https://npm.example", "OCI=Images.Example", "oci=docker.io"}, func(string) string { return "" }))
	indexes := must(index.New(settings, fetch.New(confined(t)), nil))
	for command, want := range map[string]bool{
		"npx -y mcp@latest":                          true,
		"docker run -i images.example/acme/mcp":      true,
		"docker run -i acme/mcp":                     true,
		"docker run -i other.example/acme/mcp":       false,
		"docker run -i images.example:8443/acme/mcp": false,
		"uvx mcp": false,
		"npx --registry https://other.example mcp":          false,
		"env npm_config_registry=https://x.example npx mcp": false,
		"node server.js": false,
	} {
		read := launch.Read(must(launch.ParseCommand(command)))
		check(t, command, indexes.Has(read.Package) && !read.NamesIndex(), want)
	}
	for pkg, code := range map[string]string{
		"pkg:npm/mcp?repository_url=other.example": index.ProblemNoIndex, "pkg:nuget/mcp": index.ProblemNoIndex, "pkg:npm/a%3Fb": index.ProblemNoSuchPackage,
	} {
		check(t, pkg, codeOf(indexes.Release(t.Context(), purl(pkg))), code)
	}
	check(t, "no indexes", (*index.Indexes)(nil).Has(purl("pkg:npm/mcp")), false)
}

func TestSettingsNeverShowACredential(t *testing.T) {
	const secret = "hunter2"
	getenv := func(string) string { return secret }
	for text, variable := range map[string]string{
		"npm=https://me:" + secret + "@npm.example/repo/": "CARDED_INDEX_CREDENTIAL_NPM",
		"pypi=https://pypi.example/simple":                "CARDED_INDEX_CREDENTIAL_PYPI",
		"oci=" + secret + "@images.example:8443":          "CARDED_INDEX_CREDENTIAL_OCI_IMAGES_EXAMPLE_8443",
	} {
		s := must(index.ParseSettings([]string{text}, getenv))
		check(t, "variable", s[0].Variable(), variable)
		check(t, text+" is shown", strings.Contains(fmt.Sprintf("%v %+v %#v %s", s, s, s, s[0].URL()), secret), false)
	}
	for _, texts := range [][]string{
		{"https://me:" + secret + "@npm.example"},
		{"npm=me:" + secret + "@npm.example"},
		{"npm=https://me:1/" + secret + "@npm.example"},
		{"npm=https://npm.example?token=" + secret},
		{"npm=http://" + secret + "@npm.example"},
		{"npm=ftp://npm.example"},
		{"oci=images.example/" + secret},
		{"npm=https://a.example", "npm=https://b.example"},
		{"oci=a-b.example", "oci=a.b.example"},
	} {
		settings, err := index.ParseSettings(texts, getenv)
		if err == nil {
			_, err = index.New(settings, fetch.New(confined(t)), nil)
		}
		if err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v, want an error without the credential", texts, err)
		}
	}
}
