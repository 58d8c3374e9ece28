package mcpwire_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/carded-mcp/carded/internal/mcpwire"
)

// pages has each result as it is written again, or "" if it cannot be read.
var pages = map[string]string{
	`{"tools":[{"name":"a","n":1e400}],"nextCursor":"2"}`: `{"tools":[{"name":"a","n":1e400}],"nextCursor":"2"}`,
	`{"tools":null,"nextCursor":null,"ttlMs":5}`:          `{"ttlMs":5,"tools":[]}`,
	`{}`:                                    `{"tools":[]}`,
	`{"tools":[],"nextCursor":""}`:          `{"tools":[],"nextCursor":""}`,
	`{"tools":[],"nextCursor":2}`:           `{"tools":[],"nextCursor":2}`,
	`{"tools":[1],"tools":[2],"Tools":[3]}`: `{"tools":[1,2,3]}`,
	`{"tools":[],"next_cursor":"a","nextCursor":null}`: `{"tools":[],"nextCursor":"a"}`,
	`{"tools":[{"name":"a","name":"b"}]}`:              `{"tools":[{"name":"a","name":"b"}]}`,
	`{"tools":["\ud83d","` + "\xff" + `"]}`:            `{"tools":["\ud83d","` + "\xff" + `"]}`,
	`{"tools":[],"nextCursor":"a","nextCursor":"b"}`:   "",
	`{"tools":[],"nextCursor":{}}`:                     "",
	`{"tools":{}}`:                                     "",
	`{"tools":[1,]}`:                                   "",
	`{"prompts":[]}`:                                   "",
	`null`:                                             "",
}

func TestReadPage(t *testing.T) {
	t.Parallel()
	for result, want := range pages {
		page, err := mcpwire.ReadPage([]byte(result), "tools")
		_, unreadable := errors.AsType[*mcpwire.UnreadableError](err)
		if got := page.With(page.Entries).JSON(); unreadable != (want == "") || !unreadable && string(got) != want {
			t.Errorf("ReadPage(%s) = %s, %v, want %s", result, got, err, want)
		}
	}
}

// FuzzReadPage checks that a lenient parser finds no entry that we do not, and that it
// finds exactly ours in the page that we write.
func FuzzReadPage(f *testing.F) {
	for result := range pages {
		f.Add([]byte(result))
	}
	f.Fuzz(func(t *testing.T, result []byte) {
		page, err := mcpwire.ReadPage(result, "tools")
		if err != nil {
			return
		}
		var sent, written struct{ Tools []jsontext.Value }
		if jsonv1.Unmarshal(result, &sent) != nil || len(sent.Tools) > len(page.Entries) {
			t.Errorf("we read %s, and a lenient parser %s", page.Entries, sent.Tools)
		}
		if jsonv1.Unmarshal(page.With(page.Entries).JSON(), &written) != nil || len(written.Tools)+len(page.Entries) > 0 && !reflect.DeepEqual(written.Tools, page.Entries) {
			t.Errorf("we wrote %s, and a lenient parser read %s", page.Entries, written.Tools)
		}
	})
}
