package guard

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/rawjson"
)

var jsonTrue = jsontext.Value("true")

// withheldInstructions takes the place of instructions that are not approved.
const withheldInstructions = "carded has withheld this server's instructions, because they are not approved in their present form."

// filterPage returns a page without the entries that the host may not see.
func (s *session) filterPage(l *link, c *call, list *list, result []byte, permit host.Permit) (object, error) {
	p, err := list.readPage(result)
	first := c.Parameters().Text("cursor") == ""
	byName := listing{}
	byName.add(p.definitions)
	s.reporter(l.target).noteEntries(list, p.definitions, permit)

	s.mu.Lock()
	defer s.mu.Unlock()
	// Only a whole list shows that a name has no second definition.
	if err == nil && first && p.next == "" && c.changes == l.changes {
		l.listings[list] = datedListing{byName, time.Now()}
	} else {
		delete(l.listings, list)
	}
	if err != nil {
		return nil, err
	}
	v := s.views[list]
	if first || v.shown == nil {
		v = view{definitions: listing{}, shown: map[string]bool{}}
		s.views[list] = v
	}
	for name, entries := range byName {
		v.definitions[name], v.shown[name] = entries, permit.AllowsFacts(entries.facts...)
	}
	var kept []jsontext.Value
	for _, d := range p.definitions {
		if v.shown[d.Key] {
			kept = append(kept, d.raw)
		}
	}
	return uncached(p.members.With(list.Field, rawjson.Array(kept))), nil
}

// filterGreeting returns a greeting without unapproved instructions. It promises
// notices of changes to each list, since we send those whatever the server does.
func (s *session) filterGreeting(l *link, result []byte, permit host.Permit) (object, error) {
	greeting, err := rawjson.ReadObject(result, "instructions", "capabilities")
	if err != nil {
		return nil, err
	}
	var instructions string
	if text := greeting.Get("instructions"); text != nil && json.Unmarshal(text, &instructions, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, errors.New("its instructions are not text")
	}
	for _, fact := range card.Instructions(instructions) {
		if permit.Enforced().AllowsFacts(fact) {
			continue
		}
		s.reporter(l.target).noteInstructions(fact, instructions, permit)
		if !permit.Monitored {
			greeting = greeting.With("instructions", rawjson.String(withheldInstructions))
		}
	}
	capabilities := greeting.Child("capabilities")
	for _, list := range lists {
		if offer, err := rawjson.ReadObject(capabilities.Get(list.Capability)); err == nil {
			capabilities = capabilities.With(list.Capability, offer.With("listChanged", jsonTrue).JSON())
		}
	}
	return uncached(greeting.With("capabilities", capabilities.JSON())), nil
}

// uncached forbids the host to cache a result that the server would let it. Our version
// of it depends on a decision, which can change at any time and is one organisation's.
func uncached(result object) object {
	if result.Get("ttlMs") != nil {
		result = result.With("ttlMs", jsontext.Value("0"))
	}
	if result.Get("cacheScope") != nil {
		result = result.With("cacheScope", rawjson.String("private"))
	}
	return result
}
