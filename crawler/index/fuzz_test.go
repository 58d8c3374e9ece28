package index

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/indextest"
)

// storable fails the test unless there is a named problem, or a value that can be stored as JSON.
func storable[T any](t *testing.T, value T, err error) {
	t.Helper()
	if _, named := errors.AsType[*Error](err); named {
		return
	}
	if _, unwritten := json.Marshal(value); err != nil || unwritten != nil {
		t.Fatalf("got %+v, %v, %v", value, err, unwritten)
	}
}

func FuzzNPMDocument(f *testing.F) {
	f.Add(`{"dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2026-01-01T00:00:00Z"},"versions":{"1.0.0":{"deprecated":true,"dist":{"integrity":"sha512-AA=="}}}}`, "^1 || >2.x")
	f.Fuzz(func(t *testing.T, body, version string) {
		pkg := launch.Package{ID: "pkg:npm/mcp", Version: version}
		doc, err := readNPMDocument(strings.NewReader(body), pkg)
		storable(t, doc.Memory, err)
		listed, err := doc.Resolve(pkg)
		storable(t, listed, err)
	})
}

func FuzzPyPIPage(f *testing.F) {
	f.Add(`{"files":[{"filename":"mcp-1.0.tar.gz","yanked":true,"upload-time":"2026-01-01T00:00:00Z","hashes":{"sha256":"00"}}]}`, ">=1,!=2.*")
	f.Add(`<a href="mcp-1.0rc1-py3-none-any.whl#sha256=00" data-yanked="x">`, "1.0rc1")
	f.Fuzz(func(t *testing.T, body, version string) {
		pkg := launch.Package{ID: "pkg:pypi/mcp", Version: version}
		files, err := readPyPIFiles(strings.NewReader(body), pkg)
		doc := newPyPIDocument(pkg, files, documentAnswer{})
		storable(t, doc.Memory, err)
		listed, err := doc.Resolve(pkg)
		storable(t, listed, err)
	})
}

func FuzzTar(f *testing.F) {
	packed := indextest.Pack(indextest.Entry{Path: "package/package.json", Content: "{}"}, indextest.Entry{Path: "package/a", Link: "b"})
	f.Add(indextest.Must(io.ReadAll(indextest.Must(gzip.NewReader(bytes.NewReader(packed))))))
	f.Fuzz(func(t *testing.T, archive []byte) {
		var zipped bytes.Buffer
		w := indextest.Must(gzip.NewWriterLevel(&zipped, gzip.NoCompression))
		indextest.Must(w.Write(archive))
		indextest.Must(0, w.Close())
		a := newNPMArchive()
		err := walkTGZ(&zipped, a.add)
		storable(t, a.paths, err)
		for _, name := range a.paths {
			if strings.HasPrefix(name, "/") || strings.Contains("/"+name+"/", "/../") {
				t.Fatalf("kept the path %q", name)
			}
		}
	})
}

func FuzzNPMManifest(f *testing.F) {
	f.Add(`{"bin":{"a":"b"},"scripts":{"install":["x"]},"dependencies":{"a":"npm:@b/c@1"},"optionalDependencies":["d@1"],"directories":{"bin":"."}}`)
	f.Add(`{"packages":{"node_modules/a":{"name":"b","resolved":"https://x/b/-/b-1.tgz","version":"1"}},"dependencies":{"a":{"dependencies":{"b":{}}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var m npmManifest
		var lock shrinkwrap
		err := errors.Join(parseArchived("manifest", []byte(text), &m), parseArchived("lock", []byte(text), &lock))
		release, required := card.Release{Scripts: m.installScripts(true), Programs: m.programs("mcp", []string{"bin/a"})}, m.requirements()
		for _, locked := range lock.packages() {
			r, _ := locked.requirement()
			required = append(required, r)
		}
		for _, r := range required {
			d := r.dependency()
			if d.from.ID == "" && !d.Scripted {
				t.Fatalf("%+v is neither looked up nor taken as scripted", r)
			}
			release.Dependencies = append(release.Dependencies, d.Dependency)
		}
		storable(t, release, err)
	})
}

func FuzzWheel(f *testing.F) {
	text := "Requires-Dist: a[b] (>=1) ; extra == 'c'\n[console_scripts]\nx = y\nimport z"
	f.Add(indextest.PackZip(map[string]string{"a.dist-info/METADATA": text, "a.dist-info/entry_points.txt": text, "a.pth": text}), text)
	f.Fuzz(func(t *testing.T, wheel []byte, text string) {
		c := newPythonContents()
		err := c.addZip(pypiFile{File: card.File{Name: "a.whl"}}, wheel)
		for _, name := range []string{"a.dist-info/METADATA", "a.dist-info/entry_points.txt", "a.pth"} {
			err = errors.Join(err, c.addWheelFile(name, strings.NewReader(text)))
		}
		release := card.Release{Programs: sortedKeys(c.programs), Scripts: c.scripts}
		for line := range c.requirements {
			release.Dependencies = append(release.Dependencies, pythonDependency(line).Dependency)
		}
		storable(t, release, err)
	})
}
