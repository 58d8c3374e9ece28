// Package configtest reads the real host configurations of the external test data,
// without the audit's reader.
package configtest

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/need"
)

// Entry is a local server, with the labels that the test data gives it.
type Entry struct {
	File, Name string
	// Package is empty for a script or an installed program.
	Kind, Package, Version string
	Command                launch.Command
}

// Entries returns every local server of every file, or skips the test.
func Entries(t *testing.T) (all []Entry) {
	t.Helper()
	dir := need.TestData(t, "configs")
	labels, err := os.ReadFile(filepath.Join(dir, "EXPECTED.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(labels) {
		var expected struct {
			File    string
			Servers []Entry
		}
		if err := json.Unmarshal(line, &expected, json.MatchCaseInsensitiveNames(true)); err != nil {
			t.Fatal(err)
		}
		for _, entry := range expected.Servers {
			if entry.Kind == "remote" {
				continue
			}
			config, err := readAsJSON(filepath.Join(dir, expected.File))
			if err != nil {
				t.Fatal(err)
			}
			entry.File, entry.Command = expected.File, commandNamed(config, entry.Name)
			all = append(all, entry)
		}
	}
	return all
}

func readAsJSON(path string) (jsontext.Value, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if filepath.Ext(path) != ".toml" {
		return hujson.Standardize(text)
	}
	var config map[string]any
	if err := toml.Unmarshal(text, &config); err != nil {
		return nil, err
	}
	return json.Marshal(config)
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
