package mcpwire_test

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/carded-mcp/carded/internal/mcpwire"
)

var pages = map[string]*mcpwire.Page{
	`{"tools":[{"name":"a","n":1e400}],"nextCursor":"2"}`: {Items: []jsontext.Value{[]byte(`{"name":"a","n":1e400}`)}, NextCursor: "2"},
	`{"tools":null,"nextCursor":null}`:                    {},
	`{"tools":[],"tools":[{"name":"a"}]}`:                 nil,
	`{"tools":[{"name":"a","name":"b"}]}`:                 nil,
	`{"tools":[{"name":"\ud800"}]}`:                       nil,
	`{"tools":[],"nextCursor":2}`:                         nil,
	`{"tools":{}}`:                                        nil,
	`{"Tools":[]}`:                                        nil,
	`null`:                                                nil,
}

func TestReadPage(t *testing.T) {
	t.Parallel()
	for result, want := range pages {
		got, err := mcpwire.ReadPage([]byte(result), "tools")
		if (err == nil) != (want != nil) || want != nil && !reflect.DeepEqual(got, *want) {
			t.Errorf("ReadPage(%s) = %s, %v, want %v", result, got, err, want)
		}
	}
}

// FuzzReadPage checks that a page which we accept is the same to a lenient parser.
func FuzzReadPage(f *testing.F) {
	for result := range pages {
		f.Add([]byte(result))
	}
	f.Fuzz(func(t *testing.T, result []byte) {
		page, err := mcpwire.ReadPage(result, "tools")
		if err != nil {
			return
		}
		var members map[string]jsontext.Value
		var items []jsontext.Value
		if jsonv1.Unmarshal(result, &members) != nil || jsonv1.Unmarshal(members["tools"], &items) != nil || !reflect.DeepEqual(items, page.Items) {
			t.Errorf("we read %s, and a lenient parser %s", page.Items, items)
		}
	})
}
