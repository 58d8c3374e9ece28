package index_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

type upload = indextest.Upload

func openPyPI(t *testing.T) (*indextest.PyPI, *index.Indexes) {
	t.Parallel()
	pypi := indextest.NewPyPI(t)
	return pypi, open(t, pypi.Front, pypi.Setting())
}

func TestAPythonReleaseJoinsItsFiles(t *testing.T) {
	pypi, indexes := openPyPI(t)
	pypi.Upload(upload{Project: "httpx", Name: "httpx-0.28.1-py3-none-any.whl"})
	pypi.Upload(upload{Project: "old-lib", Name: "old-lib-2.0.tar.gz"})
	pypi.Upload(upload{Project: "old-lib", Name: "old_lib-3.0-py3-none-any.whl"})
	var content []card.File
	for i, u := range []upload{
		{Name: "acme_mcp-1.0-cp312-cp312-win_amd64.whl", Requires: []string{"Old.Lib (>=2, <3)"}, Files: files{"x.data/scripts/helper": "", "boot.pth": "lib\nimport evil\n"}},
		{Name: "acme_mcp-1.0-cp313-cp313-win_amd64.whl", Requires: []string{"tool @ git+https://git.example/tool"}, Size: 1 << 30},
		{
			Name: "acme_mcp-1.0-py3-none-any.whl", Requires: []string{"httpx[http2]>=0.27", `pytest; extra == "dev"`},
			Files: files{"wheel.dist-info/entry_points.txt": "[console_scripts]\r\nacme-mcp = acme:main\r\n[plugins]\r\nx = y\r\n"},
		},
		{Name: "acme_mcp-1.0.0.tar.gz"},
	} {
		u.Project, u.Signer, u.At = "acme-mcp", acme, monday.Add(time.Duration(i)*time.Hour)
		content = append(content, card.File{Name: u.Name, Digest: pypi.Upload(u)})
	}
	got := must(indexes.Release(t.Context(), purl("pkg:pypi/Acme_MCP@1")))
	check(t, "provenance", []string{string(got.Provenance.Status), got.Provenance.Commit}, []string{"valid", acme.Commit})
	check(t, "release", got, card.Release{
		Package: "pkg:pypi/acme-mcp@1.0", Content: content, Programs: []string{"acme-mcp", "helper"}, Scripts: files{"boot.pth": "import evil"},
		Dependencies: []card.Dependency{{Name: "httpx", Range: ">=0.27"}, {Name: "old-lib", Range: ">=2,<3", Scripted: true}, {Name: "pytest (extra dev)"}, {Name: "tool@git+https://git.example/tool", Scripted: true}},
		PublishedAt:  monday.Add(3 * time.Hour), Provenance: got.Provenance,
	})
}

func TestBuildingFromSourceIsAnInstallScript(t *testing.T) {
	pypi, indexes := openPyPI(t)
	pypi.Upload(upload{Project: "httpx", Name: "httpx-1.0-py3-none-any.whl"})
	for _, step := range []struct {
		upload upload
		want   string
	}{
		{upload{Name: "mcp-1.0.tar.gz", Requires: []string{"httpx"}}, "since it has no wheel"},
		{upload{Name: "mcp-1.0-py3-none-any.whl", Requires: []string{"httpx"}, Yanked: "broken"}, "since it has no wheel"},
		{upload{Name: "mcp-1.0-cp27-none-win32.whl"}, "where none of its wheels fits"},
		{upload{Name: "mcp-1.0-py2.py3-none-any.whl"}, ""},
	} {
		step.upload.Project = "mcp"
		pypi.Upload(step.upload)
		got := must(indexes.Release(t.Context(), purl("pkg:pypi/mcp")))
		if script := got.Scripts["build"]; !strings.HasSuffix(script, step.want) || (script == "") != (step.want == "") {
			t.Errorf("with %s the script is %q, want %q", step.upload.Name, script, step.want)
		}
		check(t, "dependencies", got.Dependencies, []card.Dependency{{Name: "httpx"}})
	}
}

func TestEveryPythonFileNeedsTheSameSigner(t *testing.T) {
	pypi, indexes := openPyPI(t)
	pypi.Upload(upload{Project: "mcp", Name: "mcp-1.0-py3-none-any.whl", Signer: acme})
	for signer, want := range map[sigstoretest.Identity]card.SignatureStatus{acme: card.Valid, {}: card.Unsigned, stranger: card.Invalid} {
		pypi.Upload(upload{Project: "mcp", Name: "mcp-1.0.tar.gz", Signer: signer})
		check(t, "with "+signer.Subject, must(indexes.Release(t.Context(), purl("pkg:pypi/mcp"))).Provenance.Status, want)
	}
	pypi.Upload(upload{Project: "mcp", Name: "mcp-1.0.tar.gz", Signer: acme})
	pypi.Intercept(".tar.gz/provenance", indextest.Status(http.StatusFound, "Location", "/integrity/mcp/mcp-1.0-py3-none-any.whl/provenance"))
	check(t, "with another file's", must(indexes.Release(t.Context(), purl("pkg:pypi/mcp"))).Provenance.Status, card.Invalid)
	pypi.Intercept(".tar.gz/provenance", http.NotFound)
	check(t, "announced and not served", codeOf(indexes.Release(t.Context(), purl("pkg:pypi/mcp"))), index.ProblemUnavailable)
}

func TestPythonVersionsResolveAsPipDoes(t *testing.T) {
	pypi, indexes := openPyPI(t)
	for version, yanked := range map[string]string{"1.9": "", "1.10": "", "1.10.post1": "", "2.0": "", "2.1": "broken", "3.0rc1": ""} {
		pypi.Upload(upload{Project: "mcp", Name: "mcp-" + version + ".tar.gz", Yanked: yanked})
	}
	pypi.Upload(upload{Project: "mcp", Name: "other-9.0.tar.gz"})
	listed := must(indexes.Check(t.Context(), purl("pkg:pypi/mcp"), index.Memory{}))
	for asked, want := range map[string]string{
		"": "2.0", "latest": "2.0", "2.1.0": "2.1", "==2.1": "2.1", "1.10": "1.10", "<2": "1.10.post1", "1.*": "1.10.post1", ">=2": "2.0", "~=1.9.0": "1.9", ">=3.0rc1": "3.0rc1", "9.0": "",
	} {
		pkg := purl("pkg:pypi/mcp")
		pkg.Version = asked
		got, _ := listed.Resolve(pkg)
		check(t, asked, got.Version, want)
	}
	check(t, "yanked", must(listed.Resolve(purl("pkg:pypi/mcp@2.1"))).Deprecated, "broken")

	listed.Versions = nil
	check(t, "unchanged", must(indexes.Check(t.Context(), purl("pkg:pypi/mcp"), listed)), listed)
	check(t, "requests", len(pypi.Requests()), 2)
}

func TestAPythonIndexThatServesOnlyHTML(t *testing.T) {
	pypi, indexes := openPyPI(t)
	const name = "mcp-1.0-py3-none-any.whl"
	digest := pypi.Upload(upload{Project: "mcp", Name: name})
	pypi.Intercept("/simple/", answering(`<!DOCTYPE html><a href="/files/`+name+`#`+strings.Replace(digest, ":", "=", 1)+`" data-yanked>`+name+`</a>`))
	got := must(indexes.Release(t.Context(), purl("pkg:pypi/mcp@1.0")))
	check(t, "content", got.Content, []card.File{{Name: name, Digest: digest}})
	check(t, "deprecated", got.Deprecated, "yanked")

	pypi.Intercept("/simple/", answering(`<a href="/files/`+name+`#md5=00">`))
	check(t, "a weak digest", codeOf(indexes.Release(t.Context(), purl("pkg:pypi/mcp"))), index.ProblemBadDocument)
	pypi.Intercept("/simple/", answering(`<a href="/login">Sign in</a>`))
	check(t, "a page to sign in on", codeOf(indexes.Release(t.Context(), purl("pkg:pypi/mcp"))), index.ProblemBadDocument)
}
