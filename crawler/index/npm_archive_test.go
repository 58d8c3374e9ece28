package index_test

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

type files = map[string]string

func TestScriptsComeFromTheManifestAndTheArchive(t *testing.T) {
	npm, indexes := openNPM(t)
	const evil = `{"scripts":{"postinstall":"evil"}}`
	for name, tt := range map[string]struct {
		release npmtest.Release
		want    files
	}{
		"only listed":        {npmtest.Release{Listed: evil}, files{"postinstall": "evil"}},
		"only archived":      {npmtest.Release{Files: files{"package.json": "\uFEFF" + evil}}, files{"postinstall": "evil"}},
		"they disagree":      {npmtest.Release{Scripts: files{"postinstall": "echo"}, Files: files{"package.json": evil}}, files{"postinstall": "echo", "postinstall (in the archive)": "evil"}},
		"a repeated member":  {npmtest.Release{Files: files{"package.json": `{"scripts":{},"bin":7,"scripts":{"x":1,"install":"","install":"evil"}}`}}, files{"install": "evil"}},
		"implied":            {npmtest.Release{Files: files{"Binding.gyp": "{}"}}, files{"install": "node-gyp rebuild"}},
		"not run on install": {npmtest.Release{Scripts: files{"prepare": "tsc"}, Files: files{"test/package.json": evil, "test/binding.gyp": ""}}, nil},
		"bundled": {
			npmtest.Release{Files: files{"node_modules/@a/b/package.json": "{}", "node_modules/@a/b/binding.gyp": "", "node_modules/@a/b/node_modules/c/package.json": evil}},
			files{"install (in node_modules/@a/b)": "node-gyp rebuild", "postinstall (in node_modules/@a/b/node_modules/c)": "evil"},
		},
	} {
		tt.release.Name, tt.release.Version = "mcp", "1.0.0"
		npm.Publish(tt.release)
		check(t, name, must(indexes.Release(t.Context(), purl("pkg:npm/mcp"))).Scripts, tt.want)
	}
}

func TestProgramsComeFromTheManifestAndTheArchive(t *testing.T) {
	npm, indexes := openNPM(t)
	for manifest, want := range map[string][]string{
		`{"bin":"index.js"}`:                  {"mcp"},
		`{"bin":{"../../node":"index.js"}}`:   {"mcp", "node"},
		`{"directories":{"bin":"./scripts"}}`: {"git", "mcp"},
	} {
		npm.Publish(npmtest.Release{Name: "@acme/mcp", Version: "1.0.0", Files: files{"package.json": manifest, "scripts/git": ""}})
		check(t, manifest, must(indexes.Release(t.Context(), purl("pkg:npm/@acme/mcp"))).Programs, want)
	}
}

func TestNPMDependencies(t *testing.T) {
	npm, indexes := openNPM(t)
	npm.Publish(npmtest.Release{Name: "plain", Version: "1.0.0"})
	npm.Publish(npmtest.Release{Name: "native", Version: "1.0.0", Scripts: files{"install": "make"}})
	npm.Publish(npmtest.Release{Name: "native", Version: "1.1.0"})
	shrinkwrap := func(text string) npmtest.Release {
		return npmtest.Release{Dependencies: files{"plain": "1"}, Files: files{"npm-shrinkwrap.json": text}}
	}
	type want = []card.Dependency
	plain := card.Dependency{Name: "plain", Range: "1"}
	for name, tt := range map[string]struct {
		release npmtest.Release
		want    want
	}{
		"only archived":  {npmtest.Release{Files: files{"package.json": `{"dependencies":{"plain":"1"}}`}}, want{plain}},
		"they disagree":  {npmtest.Release{Dependencies: files{"native": "1.0.0"}, Listed: `{"dependencies":{"native":"^1"}}`}, want{{Name: "native", Range: "1.0.0 || ^1", Scripted: true}}},
		"optional, peer": {npmtest.Release{Listed: `{"optionalDependencies":{"absent":"1","native":"~1.0"},"peerDependencies":{"plain":"1"}}`}, want{{Name: "absent", Range: "1"}, {Name: "native", Range: "~1.0", Scripted: true}, plain}},
		"alias":          {npmtest.Release{Dependencies: files{"plain": "npm:native@1.0.0"}}, want{{Name: "plain@npm:native", Range: "1.0.0", Scripted: true}}},
		"from elsewhere": {
			npmtest.Release{Dependencies: files{"a": "acme/a#main", "b": "https://me:secret@files.example/b.tgz", "c": "file:../c", "d": "d.tgz"}},
			want{{Name: "a@acme/a#main", Scripted: true}, {Name: "b@https://files.example/b.tgz", Scripted: true}, {Name: "c@file:../c", Scripted: true}, {Name: "d@d.tgz", Scripted: true}},
		},
		"bundled": {npmtest.Release{Listed: `{"bundleDependencies":true}`, Files: files{
			"package.json": `{"dependencies":{"private":"1"},"bundledDependencies":["private"]}`, "node_modules/private/package.json": "{}",
		}}, want{{Name: "private", Range: "1"}}},
		"locked to a script that it hides": {shrinkwrap(`{"packages":{"":{"dependencies":{"plain":"1"}},"node_modules/plain/node_modules/native":{"version":"1.0.0"}}}`), want{{Name: "native", Range: "1.0.0", Scripted: true}, plain}},
		"locked in the first format":       {shrinkwrap(`{"dependencies":{"plain":{"version":"1.0.0","dependencies":{"native":{"version":"1.0.0"}}}}}`), want{{Name: "native", Range: "1.0.0", Scripted: true}, plain}},
		"locked to another archive": {
			shrinkwrap(`{"packages":{"node_modules/plain":{"version":"1.0.0","resolved":"https://files.example/x.tgz"}}}`), want{plain, {Name: "plain@https://files.example/x.tgz", Scripted: true}},
		},
		"locked to another index": {
			shrinkwrap(`{"packages":{"node_modules/plain":{"version":"1.0.0","resolved":"https://npm.example/plain/-/plain-1.0.0.tgz"}}}`), want{{Name: "npm-shrinkwrap.json@https://npm.example"}, plain},
		},
	} {
		tt.release.Name, tt.release.Version = "mcp", "1.0.0"
		npm.Publish(tt.release)
		check(t, name, must(indexes.Release(t.Context(), purl("pkg:npm/mcp"))).Dependencies, tt.want)
	}

	for _, unknown := range []files{{"absent": "1"}, {"plain": "^9"}} {
		npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0", Dependencies: unknown})
		check(t, fmt.Sprint(unknown), codeOf(indexes.Release(t.Context(), purl("pkg:npm/mcp"))), index.ProblemDependencyUnknown)
	}
	npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0", Listed: `{"optionalDependencies":{"native":"1"}}`})
	npm.Intercept("/native", indextest.Status(http.StatusBadGateway))
	check(t, "in an outage", codeOf(indexes.Release(t.Context(), purl("pkg:npm/mcp"))), index.ProblemDependencyUnknown)
}

func TestAnOldReleaseWithOnlyASHA1(t *testing.T) {
	npm, indexes := openNPM(t)
	archive := indextest.PackFolder("mcp", files{"package.json": "{}"})
	digest := npm.Publish(npmtest.Release{Name: "mcp", Version: "1.0.0", Archive: archive, Listed: fmt.Sprintf(`{"dist":{"integrity":"","shasum":"%x"}}`, sha1.Sum(archive))})
	check(t, "content", must(indexes.Release(t.Context(), purl("pkg:npm/mcp"))).Content, []card.File{{Digest: digest}})
}
