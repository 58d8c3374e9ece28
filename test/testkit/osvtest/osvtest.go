// Package osvtest writes advisories in the OSV format, and serves them as OSV's API does.
package osvtest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/textfile"
)

// Record is an advisory about one package.
type Record struct {
	ID, Summary string
	Aliases     []string
	// Ecosystem is by default npm.
	Ecosystem, Name string
	Versions        []string
	// Range has events, as in "introduced=1.0.0 fixed=1.2.0".
	Range    string
	Severity string
	// Revision moves the time of the last change on.
	Revision  int
	Withdrawn bool
}

type object = map[string]any

func (r Record) modified() time.Time {
	return time.Date(2026, time.January, 1+r.Revision, 0, 0, 0, 0, time.UTC)
}

// JSON returns the record as OSV writes it.
func (r Record) JSON() []byte {
	affected := object{"package": object{"ecosystem": cmp.Or(r.Ecosystem, "npm"), "name": r.Name}, "versions": r.Versions}
	var events []object
	for event := range strings.FieldsSeq(r.Range) {
		kind, version, _ := strings.Cut(event, "=")
		events = append(events, object{kind: version})
	}
	if events != nil {
		affected["ranges"] = []object{{"type": "ECOSYSTEM", "events": events}}
	}
	record := object{"id": r.ID, "modified": r.modified(), "summary": r.Summary, "aliases": r.Aliases, "affected": []object{affected}}
	if r.Severity != "" {
		record["database_specific"] = object{"severity": r.Severity}
	}
	if r.Withdrawn {
		record["withdrawn"] = r.modified()
	}
	text, err := json.Marshal(record, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return text
}

// Folder is a folder of records.
type Folder struct {
	Path string
	tb   testing.TB
}

// NewFolder returns a temporary folder with some records.
func NewFolder(tb testing.TB, records ...Record) Folder {
	f := Folder{tb.TempDir(), tb}
	f.Put(records...)
	return f
}

// Put writes each record to a file that is named by its id.
func (f Folder) Put(records ...Record) {
	f.tb.Helper()
	for _, r := range records {
		f.Write(r.ID+".json", r.JSON())
	}
}

// Write replaces a file in one step.
func (f Folder) Write(name string, content []byte) {
	f.tb.Helper()
	path := filepath.Join(f.Path, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), textfile.Write(path, content, 0o600)); err != nil {
		f.tb.Fatal(err)
	}
}
