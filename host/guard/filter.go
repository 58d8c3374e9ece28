package guard

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/trust"
)

var jsonTrue = json.RawMessage("true")

// withheldInstructions takes the place of instructions that are not approved.
const withheldInstructions = "carded has withheld this server's instructions, because they are not approved in their present form."

// filterPage returns a page without the entries that the host may not see.
func (s *session) filterPage(l *link, c *call, list *list, result []byte, r ruling) (object, error) {
	p, err := list.readPage(result)
	first := c.Parameters().Text("cursor") == ""
	byName := listing{}
	byName.add(p.definitions)
	s.reporter.review(list, p.definitions, r)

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
	for name, definitions := range byName {
		v.definitions[name], v.shown[name] = definitions, r.shows(definitions)
	}
	var kept []json.RawMessage
	for _, d := range p.definitions {
		if v.shown[d.Key] {
			kept = append(kept, d.raw)
		}
	}
	return uncached(p.members.With(list.field, mcpwire.Array(kept))), nil
}

// filterGreeting returns a greeting without unapproved instructions. It promises
// notices of changes to each list, since we send those whatever the server does.
func (s *session) filterGreeting(result []byte, r ruling) (object, error) {
	greeting, err := mcpwire.ReadObject(result, "instructions", "capabilities")
	if err != nil {
		return nil, err
	}
	var report trust.HostReport
	if text := greeting.Get("instructions"); text != nil && json.Unmarshal(text, &report.Instructions) != nil {
		return nil, errors.New("its instructions are not text")
	}
	facts, err := report.Facts()
	if err != nil {
		return nil, err
	}
	for _, fact := range facts.Of(card.KindInstructions) {
		if r.Allows(fact) {
			continue
		}
		s.reporter.reviewInstructions(fact, report, r)
		if !r.monitored {
			greeting = greeting.With("instructions", mcpwire.String(withheldInstructions))
		}
	}
	capabilities := greeting.Child("capabilities")
	for _, list := range lists {
		if offer, err := mcpwire.ReadObject(capabilities.Get(list.capability)); err == nil {
			capabilities = capabilities.With(list.capability, offer.With("listChanged", jsonTrue).JSON())
		}
	}
	return uncached(greeting.With("capabilities", capabilities.JSON())), nil
}

// uncached takes back a server's leave to cache a result. What we make of it
// depends on a decision, which can change at any time and is one organisation's.
func uncached(result object) object {
	if result.Get("ttlMs") != nil {
		result = result.With("ttlMs", json.RawMessage("0"))
	}
	if result.Get("cacheScope") != nil {
		result = result.With("cacheScope", mcpwire.String("private"))
	}
	return result
}
