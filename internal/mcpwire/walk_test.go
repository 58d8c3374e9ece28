package mcpwire_test

import (
	"errors"
	"io"
	"maps"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

func TestWalk(t *testing.T) {
	t.Parallel()
	page := func(cursor, names string) mcptest.Reply { return mcptest.ToolPage(cursor, strings.Fields(names)...) }
	type replies = []mcptest.Reply
	for name, test := range map[string]struct {
		// The replies are given in turn, and then again from the first.
		replies     replies
		names, ends string
	}{
		"a page behind the empty cursor": {replies{page(`""`, "a"), page("", "b")}, "a b", "whole"},
		"the empty cursor each time":     {replies{page(`""`, "a"), page(`""`, "b"), page("", "c")}, "a b c", "whole"},
		"the only page again":            {replies{page(`""`, "a")}, "a", "whole"},
		"the first page again":           {replies{page(`"2"`, "a"), page(`""`, "b")}, "a b", "whole"},
		"the last page again":            {replies{page(`"2"`, "a"), page(`""`, "b"), page(`""`, "b")}, "a b", "whole"},
		"a page behind the first again":  {replies{page(`""`, "a"), page(`"x"`, "a"), page("", "b")}, "a b", "whole"},
		"nothing behind the empty one":   {replies{page(`""`, "a"), page(`""`, "")}, "a", "whole"},
		"the empty cursor refused":       {replies{page(`""`, "a"), mcptest.Failure(-32602, "bad cursor")}, "a", "whole"},
		"another cursor refused":         {replies{page(`"2"`, "a"), mcptest.Failure(-32602, "bad cursor")}, "a", "broken"},
		"a circle":                       {replies{page(`"2"`, "a")}, "a", "unreadable"},
		"a repeat in every walk":         {replies{page(`"2"`, "a b"), page("", "b")}, "a b", "repeats"},
		"a repeat in other bytes":        {replies{page(`"2"`, "a"), mcptest.Result(`{"tools":[{"inputSchema":{"type":"object"},"name":"a"}]}`)}, "a", "repeats"},
		"a repeat, then a clean walk":    {replies{page(`"2"`, "a"), page("", "a"), page(`"2"`, "b"), page("", "a")}, "a b", "whole"},
		"repeats that add up":            {replies{page(`"2"`, "a"), page("", "a"), page(`"2"`, "b"), page("", "b")}, "a b", "whole"},
		"a repeat within a page":         {replies{page(`"2"`, "a a"), page("", "b")}, "a b", "whole"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			asked := 0
			list, err := mcpwire.Walk(card.Lists[0], nil, func(rawjson.Object) (jsontext.Value, error) {
				response, err := mcpwire.ParseMessage([]byte(`{"id":1,` + test.replies[asked%len(test.replies)] + `}`))
				asked++
				return response.Result, errors.Join(err, response.Err())
			})
			ends := map[string]bool{"whole": list.Whole, "repeats": list.Repeats, "unreadable": list.Unreadable, "broken": err != nil && !list.Unreadable}
			maps.DeleteFunc(ends, func(_ string, is bool) bool { return !is })
			if names := strings.Join(namesIn(list), " "); names != test.names || len(ends) != 1 || !ends[test.ends] {
				t.Errorf("got %q, %v, %v, want %q, %s", names, ends, err, test.names, test.ends)
			}
		})
	}
}

// It counts all that the process allocates, so it runs alone.
func TestMemoryStaysNearAMessagesSize(t *testing.T) {
	const count = 1 << 20
	for name, members := range map[string]string{
		"objects":             `"result":{"tools":[` + strings.Repeat("{},", count) + `{}]}`,
		"zeros":               `"result":{"tools":[` + strings.Repeat("0,", count) + `0]}`,
		"a result's members":  `"result":{` + strings.Repeat(`"":0,`, count) + `"tools":[]}`,
		"a message's members": strings.Repeat(`"":0,`, count) + `"result":{}`,
	} {
		line := `{"jsonrpc":"2.0","id":1,` + members + "}\n"
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := mcpwire.NewLines(strings.NewReader(line), io.Discard).Read()
		if err == nil {
			_, err = mcpwire.ReadPage(m.Result, "tools")
		}
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 10*uint64(len(line)) {
			t.Errorf("%s: %d bytes for %d, %v", name, used, len(line), err)
		}
	}
}
