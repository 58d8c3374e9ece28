package host

import (
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
	"github.com/carded-mcp/carded/trust"
)

// ReadEntry returns the fact of one entry in a server's list, such as a tool, given as
// the server sent it. An entry that is malformed, or that two parsers could read
// differently, gives a fact of no kind, which no approval holds.
func ReadEntry(kind card.Kind, entry []byte) card.Fact {
	i := slices.IndexFunc(card.Lists, func(list card.ListSpec) bool { return list.Kind == kind })
	if i < 0 {
		return card.Fact{}
	}
	key := card.Lists[i].Key
	members, ambiguity := rawjson.ReadObject(entry, key)
	var report trust.HostReport
	entries := report.List(kind)
	*entries = append(*entries, entry)
	facts, err := report.Facts()
	facts = facts.Of(kind)
	if ambiguity != nil || err != nil || len(facts) != 1 {
		return card.Fact{Key: members.Text(key)}
	}
	return facts[0]
}

// ReadInstructions returns the fact of a server's instructions, or none for blank ones.
func ReadInstructions(text string) (card.Facts, error) {
	facts, err := trust.HostReport{Instructions: text}.Facts()
	return facts.Of(card.KindInstructions), err
}
