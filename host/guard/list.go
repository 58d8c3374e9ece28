package guard

import (
	"encoding/json"
	"errors"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/trust"
)

// list is one kind of definition that a server lists.
type list struct {
	kind card.Kind
	// method lists the definitions, and use calls one by its name.
	method, use string
	// field holds them in a page, and key names each.
	field, key string
	capability string
	report     func(items []json.RawMessage) trust.HostReport
}

var lists = []*list{
	{
		kind: card.KindTool, method: mcpwire.MethodListTools, use: mcpwire.MethodCallTool, field: "tools", key: "name", capability: "tools",
		report: func(items []json.RawMessage) trust.HostReport { return trust.HostReport{Tools: items} },
	},
	{
		kind: card.KindPrompt, method: mcpwire.MethodListPrompts, use: "prompts/get", field: "prompts", key: "name", capability: "prompts",
		report: func(items []json.RawMessage) trust.HostReport { return trust.HostReport{Prompts: items} },
	},
	{
		kind: card.KindTemplate, method: mcpwire.MethodListTemplates, field: "resourceTemplates", key: "uriTemplate", capability: "resources",
		report: func(items []json.RawMessage) trust.HostReport { return trust.HostReport{Templates: items} },
	},
}

func (l *list) changed() string { return "notifications/" + l.capability + "/list_changed" }

// listOf returns the list that a method reads, or nil.
func listOf(method string) *list {
	for _, list := range lists {
		if list.method == method {
			return list
		}
	}
	return nil
}

// listUsedBy returns the list whose entries a method calls, or nil.
func listUsedBy(method string) *list {
	for _, list := range lists {
		if list.use == method && method != "" {
			return list
		}
	}
	return nil
}

// definition is one entry of a list. One that cannot be read in only one way has a
// fact of no kind, which no approval holds.
type definition struct {
	card.Fact
	raw json.RawMessage
}

func (l *list) define(item json.RawMessage) definition {
	members, ambiguity := mcpwire.ReadObject(item, l.key)
	facts, err := l.report([]json.RawMessage{item}).Facts()
	if facts = facts.Of(l.kind); ambiguity != nil || err != nil || len(facts) != 1 {
		return definition{card.Fact{Key: members.Text(l.key)}, item}
	}
	return definition{facts[0], item}
}

// listing holds definitions by name.
type listing map[string][]definition

func (all listing) add(definitions []definition) {
	for _, d := range definitions {
		all[d.Key] = append(all[d.Key], d)
	}
}

// page is one result of a list's method.
type page struct {
	members     object
	definitions []definition
	next        string
}

func (l *list) readPage(result []byte) (page, error) {
	members, err := mcpwire.ReadObject(result, l.field, "nextCursor")
	if err != nil {
		return page{}, err
	}
	// A fault inside one entry costs only that entry.
	var items []json.RawMessage
	if jsonv2.Unmarshal(members.Get(l.field), &items, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return page{}, errors.New("it has no list of " + l.field)
	}
	p := page{members: members, next: members.Text("nextCursor")}
	for _, item := range items {
		p.definitions = append(p.definitions, l.define(item))
	}
	return p, nil
}
