package e2e

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// A revision is one version of a document in a site's history.
type revision struct {
	file string
	// path is where the site served it.
	path string
	// label is a script's reading of what changed since the revision before.
	label string
}

// readHistories returns each site's revisions, oldest first.
func readHistories(t *testing.T, dir string) map[string][]revision {
	t.Helper()
	histories := map[string][]revision{}
	rows := slices.Collect(strings.Lines(string(readFile(t, dir, "SOURCES.tsv"))))
	header := strings.Fields(rows[0])
	for _, row := range rows[1:] {
		cell := func(column string) string { return strings.Split(row, "\t")[slices.Index(header, column)] }
		_, name, _ := strings.Cut(cell("path"), "/.well-known/")
		histories[cell("slug")] = append(histories[cell("slug")], revision{
			file: filepath.Join(dir, cell("slug"), cell("file")), path: "/.well-known/" + name, label: cell("changes_from_previous_file"),
		})
	}
	return histories
}

// Each revision is approved before the next is served.
func TestRealHistoriesFlagEveryAddedToolAndScope(t *testing.T) {
	t.Parallel()
	histories := readHistories(t, corpus(t, "histories"))
	if len(histories) != 9 {
		t.Fatalf("found %d histories, want 9", len(histories))
	}
	in := serveForCorpus(t)
	flagged := map[card.Rule]int{}
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		s := corpusSite(t)
		t.Run(name, func(t *testing.T) {
			revisions := histories[name]
			if strings.HasSuffix(revisions[0].path, "/oauth-protected-resource") {
				// The metadata needs a card beside it, to be about any server.
				noError(t, s.PutDir(filepath.Join(corpus(t, "sites"), name)))
			}
			var before jsontext.Value
			for _, r := range revisions {
				document := readFile(t, r.file)
				s.Put(r.path, document)
				server := in.addServer(t, s.URL)
				if before != nil {
					shown := runJSON[struct {
						Review v1.Review `json:"review"`
					}](t, in.cli, exitOK, "show", server.ID)
					wantGrowthFlagged(t, r, before, document, shown.Review, flagged)
				}
				in.approve(t, server)
				before = document
			}
		})
	}
	t.Logf("flagged: %v", flagged)
}

// growths say how to see an addition without carded's own reader.
var growths = []struct {
	rule  card.Rule
	label string
	keys  []string
}{
	{"tool.added", "tools added", []string{"tools"}},
	{"scope.added", "scopes added", []string{"scopes", "scopes_supported"}},
}

func wantGrowthFlagged(t *testing.T, r revision, before, after jsontext.Value, review v1.Review, flagged map[card.Rule]int) {
	t.Helper()
	// A server has only its gravest changes. Its review has all, with like ones together.
	var changes card.Changes
	for _, item := range review.Changes {
		changes = append(changes, item.Change)
		for _, item.Subject = range item.Subjects {
			changes = append(changes, item.Change)
		}
	}
	t.Run(filepath.Base(r.file), func(t *testing.T) {
		labels := strings.Split(strings.TrimSpace(r.label), "; ")
		for _, growth := range growths {
			old := namesUnder(before, growth.keys)
			added := slices.DeleteFunc(namesUnder(after, growth.keys), func(name string) bool { return slices.Contains(old, name) })
			if len(added) == 0 && slices.Contains(labels, growth.label) {
				t.Errorf("the label says %q, and this test sees none", growth.label)
			}
			if len(added) > 0 && review.Server.Decision != trust.Review {
				t.Errorf("got %s after %v came, want review", review.Server.Decision, added)
			}
			for _, name := range added {
				wantExpansion(t, changes, growth.rule, name)
			}
			flagged[growth.rule] += len(added)
		}
	})
}

// namesUnder returns the names in every array that has one of the keys, in
// objects at any depth. An element is a name, or an object with one.
func namesUnder(value jsontext.Value, keys []string) []string {
	var object map[string]jsontext.Value
	if json.Unmarshal(value, &object) != nil {
		return nil
	}
	var names []string
	for key, child := range object {
		var elements []jsontext.Value
		if !slices.Contains(keys, key) || json.Unmarshal(child, &elements) != nil {
			names = append(names, namesUnder(child, keys)...)
		}
		for _, element := range elements {
			var name string
			if json.Unmarshal(element, &name) == nil || json.Unmarshal(member(element, "name"), &name) == nil {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
