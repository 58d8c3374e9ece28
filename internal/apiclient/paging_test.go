package apiclient_test

import (
	"slices"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
)

func TestPaging(t *testing.T) {
	const first, last = `200 {"servers":[{"id":"a"},{"id":"b"}],"next_cursor":"2"}`, `200 {"servers":[{"id":"c"}]}`
	for name, test := range map[string]struct {
		answers  []string
		stopAt   string
		want     []string
		requests int
	}{
		"to the end":             {[]string{first, `200 {"next_cursor":"3"}`, last}, "", []string{"a", "b", "c"}, 3},
		"no further than needed": {[]string{first, last}, "b", []string{"a", "b"}, 1},
		"a page that fails":      {[]string{first, "500"}, "", []string{"a", "b", "error"}, 2},
		"a circle":               {[]string{first, `200 {"next_cursor":"2"}`}, "", []string{"a", "b", "error"}, 2},
	} {
		s := &script{answers: test.answers}
		var got []string
		for server, err := range s.client(apiclient.Retry{}).Servers(t.Context(), v1.ServerFilter{}) {
			if err != nil {
				server.ID = "error"
			}
			got = append(got, server.ID)
			if server.ID == test.stopAt {
				break
			}
		}
		if !slices.Equal(got, test.want) || len(s.times) != test.requests {
			t.Errorf("%s: got %q in %d requests, want %q in %d", name, got, len(s.times), test.want, test.requests)
		}
	}
}
