package host

import (
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// ReadEntry returns the fact of one entry in a server's list, such as a tool, given as
// the server sent it. An entry that is malformed, or in which two parsers could find
// different names, gives a fact of no kind, which no approval holds.
func ReadEntry(kind card.Kind, entry []byte) card.Fact {
	i := slices.IndexFunc(card.Lists, func(list card.ListSpec) bool { return list.Kind == kind })
	if i < 0 {
		return card.Fact{}
	}
	key := card.Lists[i].Key
	members, err := rawjson.ReadObject(entry, key)
	if err == nil {
		if fact, err := card.ReadEntry(kind, entry); err == nil {
			return fact
		}
	}
	return card.Fact{Key: members.Text(key)}
}
