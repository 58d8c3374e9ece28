package guard

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// list is one of [card.Lists]. There is one value for each, so a pointer identifies it.
type list struct{ card.ListSpec }

var lists = func() (all []*list) {
	for _, spec := range card.CardLists {
		all = append(all, &list{spec})
	}
	return all
}()

// changed returns the method of the notification that says the list has changed.
func (l *list) changed() string { return "notifications/" + l.Capability + "/list_changed" }

// listOf returns the list that a method reads, or nil.
func listOf(method string) *list {
	for _, list := range lists {
		if list.Method == method {
			return list
		}
	}
	return nil
}

// listUsedBy returns the list whose entries a method calls, or nil.
func listUsedBy(method string) *list {
	for _, list := range lists {
		if list.Use == method && method != "" {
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

// namesakes are the entries of a list that have one name. There should be only one.
type namesakes struct {
	facts []card.Fact
	first jsontext.Value
}

// listing holds the entries of a list by name.
type listing map[string]namesakes

func (all listing) add(definitions []definition) {
	for _, d := range definitions {
		entries, seen := all[d.Key]
		if !seen {
			entries.first = d.raw
		}
		entries.facts = append(entries.facts, d.Fact)
		all[d.Key] = entries
	}
}

// page is one result of a list's method.
type page struct {
	members     object
	definitions []definition
	next        string
}

func (l *list) readPage(result []byte) (page, error) {
	members, err := rawjson.ReadObject(result, l.Field, "nextCursor")
	if err != nil {
		return page{}, err
	}
	// A fault inside one entry costs only that entry.
	var items []jsontext.Value
	if json.Unmarshal(members.Get(l.Field), &items, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return page{}, errors.New("it has no list of " + l.Field)
	}
	p := page{members: members, next: members.Text("nextCursor")}
	for _, item := range items {
		p.definitions = append(p.definitions, definition{host.ReadEntry(l.Kind, item), item})
	}
	return p, nil
}
