package index_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

// TestHugeDocuments is not parallel, since it counts what the whole process allocates.
func TestHugeDocuments(t *testing.T) {
	npm := npmtest.New(t)
	endless := func(start, piece string) http.HandlerFunc {
		chunk := bytes.Repeat([]byte(piece), 1<<20/len(piece))
		return func(w http.ResponseWriter, _ *http.Request) {
			_, err := io.WriteString(w, start)
			for sent := 0; sent < 100 && err == nil; sent++ {
				_, err = w.Write(chunk)
			}
		}
	}
	for _, tt := range []struct {
		name, kind string
		answer     http.HandlerFunc
	}{
		{"a stated length", "npm", indextest.Status(http.StatusOK, "Content-Length", fmt.Sprint(100<<20))},
		{"one string", "npm", endless(`{"readme":"`, "a")},
		{"one version", "npm", endless(`{"versions":{"1.0.0":{"keywords":[`, `"a",`)},
		{"many values", "npm", endless(`{"users":[`, `"`+strings.Repeat("a", 4000)+`",`)},
		{"many tags", "npm", endless(`{"dist-tags":{`, `"a":"1.0.0",`)},
		{"one file", "pypi", endless(`{"files":[{"url":"`, "a")},
		{"one link", "pypi", endless(`<a href="`, "a")},
	} {
		indexes := open(t, npm.Front, tt.kind+"="+npm.URL)
		npm.Intercept("", tt.answer)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		check(t, tt.name, codeOf(indexes.Check(t.Context(), purl("pkg:"+tt.kind+"/mcp"), index.Memory{})), card.ProblemTooLarge)
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 40 {
			t.Errorf("%s allocated %d MiB", tt.name, allocated)
		}
	}
}

func TestALargeDocumentIsRead(t *testing.T) {
	npm, indexes := openNPM(t)
	var versions []string
	for i := range 3000 {
		versions = append(versions, fmt.Sprintf(`"1.0.%d":{"readme":%q,"dependencies":[],"deprecated":false}`, i, strings.Repeat("a", 4000)))
	}
	npm.Intercept("", answering(`{"versions":{`+strings.Join(versions, ",")+`}}`))
	got := must(indexes.Check(t.Context(), purl("pkg:npm/mcp"), index.Memory{}))
	check(t, "listing", fmt.Sprint(len(got.Versions), " ", got.Newest), "3000 1.0.2999")
}

func TestAnswersThatAreNoDocument(t *testing.T) {
	npm, indexes := openNPM(t)
	for body, code := range map[string]string{
		"":                            card.ProblemInvalidJSON,
		"<html>Sign in</html>":        card.ProblemInvalidJSON,
		`{"versions":{"1.0.0":{}}`:    card.ProblemInvalidJSON,
		`{"versions":{"1.0.0":{}}}{}`: card.ProblemInvalidJSON,
		`{"error":"try later"}`:       index.ProblemBadDocument,
		`{"time":{"unpublished":{}}}`: index.ProblemNoSuchPackage,
	} {
		npm.Intercept("", answering(body))
		check(t, body, codeOf(indexes.Check(t.Context(), purl("pkg:npm/mcp"), index.Memory{})), code)
	}
}

// bomb starts an archive with one file of that size, all zeros.
func bomb(size int64) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	must(0, tar.NewWriter(zipped).WriteHeader(&tar.Header{Name: "package/zeros", Size: size}))
	must(zipped.Write(make([]byte, 1<<20)))
	must(0, zipped.Close())
	return packed.Bytes()
}

func TestBadArchives(t *testing.T) {
	npm, indexes := openNPM(t)
	manifest := indextest.Entry{Path: "package/package.json", Content: "{}"}
	with := func(e indextest.Entry) []byte { return indextest.Pack(manifest, e) }
	whole := indextest.Pack(manifest)
	for code, archives := range map[string]map[string][]byte{
		card.ProblemTooLarge: {
			"a huge path":         with(indextest.Entry{Path: "package/" + strings.Repeat("a", 5000)}),
			"gigabytes":           bomb(8 << 30),
			"a huge package.json": indextest.PackFolder("package", files{"package.json": strings.Repeat(" ", 5<<20)}),
		},
		index.ProblemBadArchive: {
			"a path above":                      with(indextest.Entry{Path: "package/../../.bashrc"}),
			"a Windows path above":              with(indextest.Entry{Path: `package/..\..\x`}),
			"a path from the root":              with(indextest.Entry{Path: "/etc/passwd"}),
			"a drive":                           with(indextest.Entry{Path: `C:\x`}),
			"a link above":                      with(indextest.Entry{Path: "package/a/b", Link: "../../x"}),
			"a link from the root":              with(indextest.Entry{Path: "package/a", Link: "/etc"}),
			"two package.json":                  with(manifest),
			"in another folder":                 with(indextest.Entry{Path: "other/./package.json", Content: "{}"}),
			"in another case":                   with(indextest.Entry{Path: "package/Package.JSON", Content: "{}"}),
			"a linked package.json":             indextest.Pack(indextest.Entry{Path: "package/package.json", Link: "other.json"}),
			"no package.json":                   indextest.PackFolder("package", files{"index.js": ""}),
			"no JSON":                           indextest.PackFolder("package", files{"package.json": "{"}),
			"files after the end":               slices.Concat(whole, whole),
			"a folder that only Windows splits": with(indextest.Entry{Path: `package\x/package.json`, Content: "{}"}),
			"cut short":                         whole[:len(whole)-4],
			"no archive":                        []byte("<html>"),
		},
	} {
		for name, archive := range archives {
			npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0", Archive: archive})
			check(t, name, codeOf(indexes.Release(t.Context(), purl("pkg:npm/mcp"))), code)
		}
	}

	npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0", Archive: with(indextest.Entry{Path: "package/a/b", Link: "../index.js"})})
	must(indexes.Release(t.Context(), purl("pkg:npm/mcp")))
	npm.Intercept(".tgz", answering(string(whole)))
	check(t, "other bytes than are stated", codeOf(indexes.Release(t.Context(), purl("pkg:npm/mcp"))), index.ProblemDigestMismatch)
	npm.Intercept(".tgz", http.NotFound)
	check(t, "listed and not served", codeOf(indexes.Release(t.Context(), purl("pkg:npm/mcp"))), index.ProblemUnavailable)
}

func TestBadWheels(t *testing.T) {
	pypi, indexes := openPyPI(t)
	for name, tt := range map[string]struct {
		files files
		code  string
	}{
		"a path above":    {files{"../x.py": ""}, index.ProblemBadArchive},
		"two METADATA":    {files{"other.dist-info/METADATA": ""}, index.ProblemBadArchive},
		"a huge METADATA": {files{"wheel.dist-info/METADATA": strings.Repeat(" ", 5<<20)}, card.ProblemTooLarge},
	} {
		pypi.Upload(indextest.Upload{Project: "mcp", Name: "mcp-1.0-py3-none-any.whl", Files: tt.files})
		check(t, name, codeOf(indexes.Release(t.Context(), purl("pkg:pypi/mcp"))), tt.code)
	}
	pypi.Upload(indextest.Upload{Project: "source", Name: "source-1.0.tar.gz", Files: files{"../../x": ""}})
	check(t, "a source archive", codeOf(indexes.Release(t.Context(), purl("pkg:pypi/source"))), index.ProblemBadArchive)
	pypi.Intercept(".whl", answering("other"))
	check(t, "other bytes than are stated", codeOf(indexes.Release(t.Context(), purl("pkg:pypi/mcp"))), index.ProblemDigestMismatch)
}
