package card_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/need"
)

// TestHistories replays successive versions of public cards against a script's
// labels for each step.
func TestHistories(t *testing.T) {
	root := need.TestData(t, "histories")
	file := func(path ...string) string {
		return string(must(os.ReadFile(filepath.Join(root, filepath.Join(path...)))))
	}
	table := csv.NewReader(strings.NewReader(file("SOURCES.tsv")))
	table.Comma = '\t'
	rows := must(table.ReadAll())
	column := func(row []string, name string) string { return row[slices.Index(rows[0], name)] }
	// These are labelled as bumps, but also move the version pinned in the launch command.
	repinned := []string{"bilig/04.json", "bilig/07.json", "bilig/08.json"}

	previous := map[string]card.Surface{}
	for _, row := range rows[1:] {
		site, name, label := column(row, "slug"), column(row, "file"), column(row, "changes_from_previous_file")
		reading := read(t, cardURL, file(site, name))
		if reading.Resource != nil {
			reading.Listings = []card.Listing{reading.Resource.Alone()}
		}
		before, known := previous[site]
		previous[site] = merged(t, reading.Listings...)
		if !known {
			continue
		}
		step, changes := site+"/"+name, card.Diff(before, previous[site])
		for phrase, rule := range map[string]card.Rule{"tools added": "tool.added", "scopes added": "scope.added"} {
			if slices.Contains(strings.Split(label, "; "), phrase) {
				check(t, step+" has "+string(rule), slices.ContainsFunc(changes, func(c card.Change) bool { return c.Rule == rule }), true)
			}
		}
		if label == "prose or metadata only" || label == "version bump, at most with prose or metadata" {
			check(t, step+" expands", changes.Expands(), slices.Contains(repinned, step))
		}
	}
}
