package reviewer

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/trust"
)

const day = 24 * time.Hour

func TestTermsCarryOver(t *testing.T) {
	now := time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	type values = map[string][]string
	for _, tt := range []struct {
		name           string
		flags          termFlags
		previous, want trust.Terms
		remark         string
	}{
		{name: "first approval"},
		{name: "subset", previous: trust.Terms{Tools: []string{"read"}}, want: trust.Terms{Tools: []string{"read"}}, remark: "Not approved: write"},
		{name: "subset that is gone", previous: trust.Terms{Tools: []string{"old"}}, want: trust.Terms{Tools: []string{}}, remark: "no longer approved: old"},
		{name: "empty subset", previous: trust.Terms{Tools: []string{}}, want: trust.Terms{Tools: []string{}}, remark: "no tools"},
		{name: "other subset", flags: termFlags{Tool: []string{"write"}}, previous: trust.Terms{Tools: []string{"read"}}, want: trust.Terms{Tools: []string{"write"}}, remark: "Not approved: read"},
		{name: "all tools", flags: termFlags{AllTools: true}, previous: trust.Terms{Tools: []string{"read"}}},
		{
			name:     "values",
			flags:    termFlags{Value: []string{"region=eu", "region=us"}, DropValue: []string{"debug"}},
			previous: trust.Terms{Values: values{"region": {"any"}, "debug": {"1"}, "tenant": {"acme"}}},
			want:     trust.Terms{Values: values{"region": {"eu", "us"}, "tenant": {"acme"}}},
			remark:   "approval: tenant=acme.",
		},
		{name: "unpinned", previous: trust.Terms{AllowUnpinned: true}, want: trust.Terms{AllowUnpinned: true}, remark: "unpinned"},
		{name: "pinned again", flags: termFlags{AllowUnpinned: new(false)}, previous: trust.Terms{AllowUnpinned: true}},
		{name: "expiry ahead", previous: trust.Terms{ExpiresAt: now.Add(day)}, want: trust.Terms{ExpiresAt: now.Add(day)}, remark: "until"},
		{name: "expiry passed", previous: trust.Terms{ExpiresAt: now.Add(-10 * day)}, want: trust.Terms{ExpiresAt: now.Add(30 * day)}, remark: "as long again"},
		{name: "no more expiry", flags: termFlags{Expires: cli.Expiry{Given: true}}, previous: trust.Terms{ExpiresAt: now.Add(-day)}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, remarks := tt.flags.terms(trust.Ruling{Terms: tt.previous, At: now.Add(-40 * day)}, []string{"read", "write"}, now)
			if len(got.Values) == 0 {
				got.Values = nil
			}
			if !reflect.DeepEqual(got, tt.want) {
				t.Errorf("got %#v, want %#v", got, tt.want)
			}
			if said := strings.Join(remarks, " "); !strings.Contains(said, tt.remark) || tt.remark == "" && said != "" {
				t.Errorf("got the remarks %q, want %q", said, tt.remark)
			}
		})
	}
}
