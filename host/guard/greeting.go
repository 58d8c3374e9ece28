package guard

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

var jsonTrue = jsontext.Value("true")

// withheldInstructions takes the place of instructions that are not approved.
const withheldInstructions = "carded has withheld this server's instructions, because they are not approved in their present form."

// filterGreeting returns a greeting without unapproved instructions. It promises
// notices of changes to each list, since we send those whatever the server does.
func filterGreeting(q *inquiry, result []byte) (object, error) {
	greeting, err := rawjson.ReadObject(result, "instructions", "capabilities")
	if err != nil {
		return nil, err
	}
	var instructions string
	if text := greeting.Get("instructions"); text != nil && json.Unmarshal(text, &instructions, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, errors.New("its instructions are not text")
	}
	for _, fact := range card.Instructions(instructions) {
		if q.approves(fact) {
			continue
		}
		q.reporter().noteInstructions(fact, instructions, q.permit)
		if !q.permit.Monitored {
			greeting = greeting.With("instructions", rawjson.String(withheldInstructions))
		}
	}
	capabilities := greeting.Child("capabilities")
	q.noteCapabilities(capabilities)
	for _, topic := range topics {
		if offer, err := rawjson.ReadObject(capabilities.Get(topic.name)); err == nil {
			capabilities = capabilities.With(topic.name, offer.With("listChanged", jsonTrue).JSON())
		}
	}
	return uncached(greeting.With("capabilities", capabilities.JSON())), nil
}

func (q *inquiry) noteCapabilities(capabilities object) {
	greeting := object{}.With("capabilities", capabilities.JSON()).JSON()
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	q.link.greeted = true
	q.session.hearsLogs = q.session.hearsLogs || capabilities.Get("logging") != nil
	for _, list := range lists {
		q.link.declared[list] = q.link.declared[list] || list.DeclaredIn(greeting)
	}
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
