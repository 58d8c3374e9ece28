package card_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
)

func cardWithTools(n int) string {
	return acme(`"version":"1.0.0","tools":[` + numbered(n, `{"name":"tool_%d","description":"Searches the issues of a project, newest first.",
		"inputSchema":{"type":"object","required":["query","project"],"properties":{"query":{"type":"string","description":"Words to look for."},
			"project":{"type":"string"},"state":{"enum":["open","closed"]},"limit":{"type":"integer","maximum":100}}},
		"annotations":{"readOnlyHint":true}}`) + `]`)
}

func BenchmarkRead(b *testing.B) {
	for _, tt := range []struct{ name, document string }{{"small", families[1].document}, {"1000 tools", cardWithTools(1000)}} {
		b.Run(tt.name, func(b *testing.B) {
			body := []byte(tt.document)
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				must(card.Read(cardURL, cardURL, body))
			}
		})
	}
}

func BenchmarkDiff10000Tools(b *testing.B) {
	document := cardWithTools(10_000)
	before := server(b, document)
	for name, edits := range map[string]int{"one edited": 1, "all edited": -1} {
		after := server(b, strings.Replace(document, "newest", "oldest", edits))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				card.Diff(before, after)
			}
		})
	}
}

// The time for each byte stays level as the input grows, whatever its shape.
func BenchmarkDiffOfHostileCards(b *testing.B) {
	for _, shape := range []struct {
		name    string
		members func(n int) string
	}{
		{"long text", func(n int) string { return `"instructions":"` + numbered(n, " old %d") + `"` }},
		{"many forms", func(n int) string { return `"tools":[` + numbered(n, `{"name":"a","title":"old %d"}`) + `]` }},
		{"many edits", func(n int) string {
			return `"tools":[{"name":"a","inputSchema":{"required":[` + numbered(n, `"%d"`) + `],"properties":{` + numbered(n, `"%d":{"title":"old"}`) + `}}}]`
		}},
		{"hidden text", func(n int) string { return `"instructions":"` + numbered(n, `old\u200b`) + `"` }},
	} {
		for _, n := range []int{4000, 40_000} {
			members := shape.members(n)
			before, after := server(b, acme(members)), server(b, acme(strings.ReplaceAll(members, "old", "new")))
			b.Run(fmt.Sprint(shape.name, " ", n), func(b *testing.B) {
				b.SetBytes(int64(len(members)))
				for b.Loop() {
					card.Diff(before, after).Brief()
				}
			})
		}
	}
}

func BenchmarkParseAddress(b *testing.B) {
	for b.Loop() {
		address("https://mcp.acme.example/v1/mcp")
	}
}
