package guard

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// list is something that a server lists. There is one value for each, so a pointer identifies it.
type list struct{ card.ListSpec }

var (
	// factLists are those of [card.Lists], whose entries are approved one by one.
	factLists = func() (all []*list) {
		for _, spec := range card.Lists {
			all = append(all, &list{spec})
		}
		return all
	}()

	tools     = listOf(card.KindTool)
	prompts   = listOf(card.KindPrompt)
	templates = listOf(card.KindTemplate)
	skills    = listOf(card.KindSkill)
	// resources are data, and are approved as a whole.
	resources = &list{card.ListSpec{Capability: "resources", Method: "resources/list", Field: "resources", Key: "uri"}}

	lists = append(slices.Clone(factLists), resources)
)

func listOf(kind card.Kind) *list {
	return factLists[slices.IndexFunc(factLists, func(l *list) bool { return l.Kind == kind })]
}

// listReadBy returns the list of which a method gives a page, or nil.
func listReadBy(method string) *list {
	for _, list := range lists {
		if list.Method == method {
			return list
		}
	}
	return nil
}

// definition is one entry of a list, with its fact as [host.ReadEntry] gives it.
type definition struct {
	card.Fact
	raw jsontext.Value
}

// read returns the definitions of some entries. That of a resource has only a key.
func (l *list) read(entries ...jsontext.Value) []definition {
	definitions := make([]definition, len(entries))
	for i, entry := range entries {
		definitions[i].raw = entry
		if l != resources {
			definitions[i].Fact = host.ReadEntry(l.Kind, entry)
		} else if members, err := rawjson.ReadObject(entry, l.Key); err == nil {
			definitions[i].Key = members.Text(l.Key)
		}
	}
	return definitions
}

// namesakes are the entries of a list that have one name. There should be only one.
type namesakes struct {
	facts []card.Fact
	first jsontext.Value
}

// listing holds the entries of a list by name.
type listing map[string]namesakes

func byName(definitions []definition) listing {
	all := listing{}
	for _, d := range definitions {
		entries, seen := all[d.Key]
		if !seen {
			entries.first = d.raw
		}
		// Every malformed entry has the same fact, and one is enough.
		if d.Kind != "" || !seen || entries.facts[len(entries.facts)-1].Kind != "" {
			entries.facts = append(entries.facts, d.Fact)
		}
		all[d.Key] = entries
	}
	return all
}

func (all listing) has(name string) bool { return all[name].facts != nil }
