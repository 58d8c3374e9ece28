package guard

import (
	"crypto/sha256"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

// admitUse returns the check of a request that calls an entry of a list by its name.
func admitUse(list *list) func(*inquiry) error {
	return func(q *inquiry) error {
		name, err := q.subject(list.Key)
		if err != nil {
			return err
		}
		return q.admitEntry(list, name)
	}
}

// admitEntry refuses a name unless the server lists it, and all its entries are approved.
func (q *inquiry) admitEntry(list *list, name string) error {
	all, err := q.listing(list, func(known listing) bool { return known.has(name) })
	if err != nil {
		return err
	}
	entries := all[name]
	if list == tools {
		q.outgoing.Tool = entries.first
	}
	switch {
	case !all.has(name):
		return holdBack("The server does not list the %s %s.", list.Kind.Noun(), card.Quote(name))
	case !q.approves(entries.facts...):
		return notApproved(list, name)
	case list == tools:
		return q.checkHeaders(name, entries.first)
	}
	return nil
}

// checkHeaders refuses a remote server's tool whose arguments cannot be repeated in the
// headers that it names. The host sees only stdio, so this duty of an HTTP client is ours.
func (q *inquiry) checkHeaders(name string, tool []byte) error {
	if q.link.target.locator.Endpoint == "" {
		return nil
	}
	err := mcpwire.CheckHeaderParams(tool)
	if err == nil {
		return nil
	}
	if q.reporter().isNew(card.Fact{Key: name, Fingerprint: sha256.Sum256(tool)}) {
		q.session.log.Warn("left out a tool with an invalid x-mcp-header", "name", card.Quote(name), "error", err)
	}
	return holdBack("The tool %s has an invalid x-mcp-header.", card.Quote(name))
}

func notApproved(list *list, name string) error {
	return holdBack("The %s %s is not approved in the form that the server has now.", list.Kind.Noun(), card.Quote(name))
}

// admitCompletion holds a completion to the prompt, template or resource that it is for.
func admitCompletion(q *inquiry) error {
	params, err := q.parameters("ref")
	if err != nil {
		return err
	}
	ref, err := unambiguous(params.Get("ref"), "type", "name", "uri")
	if err != nil {
		return err
	}
	// A server may go by the members and not by the type, so each that is there is checked.
	isForPrompt := ref.Text("type") != "ref/resource"
	if isForPrompt || isGiven(ref.Get("name")) {
		name, err := textOf(ref, "name")
		if err != nil {
			return err
		}
		if err := q.admitEntry(prompts, name); err != nil {
			return err
		}
	}
	if isForPrompt && !isGiven(ref.Get("uri")) {
		return nil
	}
	uri, err := textOf(ref, "uri")
	if err != nil {
		return err
	}
	if err := q.admitResources(); err != nil {
		return err
	}
	all, err := q.optionalListing(templates, func(known listing) bool { return known.has(uri) })
	if err != nil {
		return err
	} else if all.has(uri) {
		return q.admitEntry(templates, uri)
	}
	return q.admitURI(uri)
}

// isGiven is false for what SDKs write in place of a member that they do not use.
func isGiven(value jsontext.Value) bool {
	return value != nil && string(value) != "null" && string(value) != `""`
}
