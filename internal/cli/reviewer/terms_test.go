package reviewer

import (
	"reflect"
	"testing"
	"time"

	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/trust"
)

func TestFlagsEditOnlyTheTermsThatTheyName(t *testing.T) {
	type values = map[string][]string
	soon := time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	offered := func() trust.Terms {
		return trust.Terms{Tools: []string{}, ExpiresAt: soon, AllowUnpinned: true, Args: []string{"{dir}"}, Env: []string{"PYTHONPATH"}, Values: values{"region": {"any"}, "debug": {"1"}}}
	}
	for name, tt := range map[string]struct {
		flags termFlags
		edit  func(*trust.Terms)
	}{
		"no flag":      {termFlags{}, nil},
		"some tools":   {termFlags{Tool: []string{"write", "read", "write"}}, func(t *trust.Terms) { t.Tools = []string{"read", "write"} }},
		"all tools":    {termFlags{AllTools: true}, func(t *trust.Terms) { t.Tools = nil }},
		"values":       {termFlags{Value: []string{"region=eu", "region=a=b"}}, func(t *trust.Terms) { t.Values["region"] = []string{"eu", "a=b"} }},
		"no value":     {termFlags{DropValue: []string{"debug"}}, func(t *trust.Terms) { delete(t.Values, "debug") }},
		"pinned again": {termFlags{AllowUnpinned: new(false)}, func(t *trust.Terms) { t.AllowUnpinned = false }},
		"patterns":     {termFlags{Args: []string{"", "a, b"}}, func(t *trust.Terms) { t.Args = []string{"", "a, b"} }},
		"no patterns":  {termFlags{ShownArgs: true}, func(t *trust.Terms) { t.Args = nil }},
		"variables":    {termFlags{Env: []string{"NODE_OPTIONS"}}, func(t *trust.Terms) { t.Env = []string{"NODE_OPTIONS"} }},
		"no variables": {termFlags{NoEnv: true}, func(t *trust.Terms) { t.Env = nil }},
		"no expiry":    {termFlags{Expires: cli.Expiry{Given: true}}, func(t *trust.Terms) { t.ExpiresAt = time.Time{} }},
	} {
		t.Run(name, func(t *testing.T) {
			given, want := offered(), offered()
			if tt.edit != nil {
				tt.edit(&want)
			}
			if got := tt.flags.edit(given); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(given, offered()) {
				t.Errorf("got %#v and left %#v, want %#v and the review's terms unchanged", got, given, want)
			}
			if got := tt.flags.editsTerms(); got != (tt.edit != nil) {
				t.Errorf("editsTerms is %t", got)
			}
		})
	}
}
