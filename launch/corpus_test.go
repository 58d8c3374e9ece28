package launch_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/need"
)

func configAsJSON(t *testing.T, path string) jsontext.Value {
	text := must(os.ReadFile(path))
	if filepath.Ext(path) != ".toml" {
		return must(hujson.Standardize(text))
	}
	var config map[string]any
	check(t, path, toml.Unmarshal(text, &config), nil)
	return must(json.Marshal(config))
}

// commandNamed finds an entry at any depth of a host's configuration.
func commandNamed(config jsontext.Value, name string) launch.Command {
	var members map[string]jsontext.Value
	if json.Unmarshal(config, &members, jsontext.AllowDuplicateNames(true)) != nil {
		return nil
	}
	var entry struct {
		Command jsontext.Value `json:"command"`
		Args    []string       `json:"args"`
	}
	if json.Unmarshal(members[name], &entry) == nil && entry.Command != nil {
		words := []string{""}
		if json.Unmarshal(entry.Command, &words[0]) == nil || json.Unmarshal(entry.Command, &words) == nil {
			return slices.Concat(words, entry.Args)
		}
	}
	for _, member := range members {
		if c := commandNamed(member, name); c != nil {
			return c
		}
	}
	return nil
}

func TestRealEntriesAreIdentified(t *testing.T) {
	dir := need.TestData(t, "configs")
	packages := 0
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(dir, "EXPECTED.jsonl")))) {
		var expected struct {
			File    string
			Servers []struct{ Name, Kind, Package, Version string }
		}
		check(t, "label", json.Unmarshal(line, &expected, json.MatchCaseInsensitiveNames(true)), nil)
		for _, server := range expected.Servers {
			if server.Kind == "remote" {
				continue
			}
			what := expected.File + " " + server.Name
			c := commandNamed(configAsJSON(t, filepath.Join(dir, expected.File)), server.Name)
			l := new(launch.Read(c.WithBareNames(launch.IsAbsolute)))
			if server.Package == "" {
				check(t, what+" downloads", l.Kind == launch.KindPackage || l.Unpinned, false)
				continue
			}
			packages++
			purl := map[string]string{"npx": "npm/", "uvx": "pypi/", "docker": "docker/"}[server.Kind] + server.Package
			want := pkg(strings.Replace(purl, "npm/smithery:", "smithery/", 1))
			want.Version = server.Version
			check(t, what, l.Package, want)
			check(t, what+" is unpinned", l.Unpinned, !want.Pinned())
			check(t, what+" has a shape", l.Shape() != nil, true)
			checkShape(t, l)
			checkPin(t, l)
			check(t, what+" once redacted", miss(must(launch.NewRule(launch.Redact(l.Command), launch.Terms{})), l), "")
		}
	}
	if packages == 0 {
		t.Error("no entry has a package")
	}
	t.Logf("%d package entries", packages)
}
