package guard

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/mcpwire"
)

// filterPage returns a page of tools, prompts, templates or skills without the entries
// that the host may not see.
func filterPage(q *inquiry, result []byte) (object, error) {
	list := listReadBy(q.call.Method)
	p, err := q.readPage(list, result)
	if err != nil {
		return nil, err
	}
	q.reporter().noteEntries(list, p.definitions, q.permit)
	var kept []jsontext.Value
	allowed := map[string]bool{}
	for name, entries := range p.byName {
		allowed[name] = q.permit.AllowsFacts(entries.facts...)
	}
	for _, d := range p.definitions {
		if allowed[d.Key] && (list != tools || q.checkHeaders(d.Key, d.raw) == nil) {
			kept = append(kept, d.raw)
		}
	}
	if list == tools && q.needsStandIn(p) {
		if q.session.failsFirstListing(q.call) {
			return nil, &heldBackError{toolsHidden.text}
		}
		kept = append(kept, toolsHidden.tool())
	}
	return uncached(p.With(kept)), nil
}

// page is one result of a list's method that the host asked for.
type page struct {
	mcpwire.Page
	definitions []definition
	byName      listing
}

// walk is how far the host has come through the pages of a list.
type walk struct {
	pages int
	// firstName is that of the first entry on the first page.
	firstName string
	// offeredEmpty means that the last page gave the empty cursor.
	offeredEmpty bool
	// hasEntries and hasApproved say what the pages so far had, and stoodIn what we added.
	hasEntries, hasApproved, stoodIn bool
}

// readPage reads a page on its way to the host, and keeps it if it is the whole list.
func (q *inquiry) readPage(list *list, result []byte) (page, error) {
	read, err := mcpwire.ReadPage(result, list.Field)
	p := page{Page: read, definitions: list.read(read.Entries...)}
	cursor := q.call.Parameters().Get("cursor")
	isFirst := cursor == nil || string(cursor) == "null"
	if err == nil {
		err = q.follow(&p, cursor, isFirst)
	}
	p.byName = byName(p.definitions)
	if q.call.Method != list.Method {
		return p, err // a directory has only some of the resources
	}
	// Only a whole list shows that a name has no second definition.
	if err == nil && isFirst && p.Cursor == nil {
		q.keep(list, p.byName, q.call.changes)
	} else {
		q.forget(list)
	}
	q.session.saw(list, q.permit)
	return p, err
}

// follow counts a page to the host's walk, and ends a walk that would go on for ever. Many
// servers mean the end by an empty cursor, and start again if they are sent it.
func (q *inquiry) follow(p *page, cursor jsontext.Value, isFirst bool) error {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	w, firstName := q.session.walks[q.call.Method], ""
	if len(p.definitions) > 0 {
		firstName = p.definitions[0].Key
	}
	switch {
	// A host may also start with the empty cursor, so that ends only a walk that was given it.
	case isFirst, isEmptyCursor(cursor) && !w.offeredEmpty:
		w = walk{firstName: firstName}
	case isEmptyCursor(cursor) && firstName == w.firstName:
		p.definitions, p.Cursor = nil, nil
	case isEmptyCursor(cursor) && isEmptyCursor(p.Cursor):
		p.Cursor = nil
	}
	w.pages++
	w.offeredEmpty = isEmptyCursor(p.Cursor)
	q.session.walks[q.call.Method] = w
	if w.pages > mcpwire.MaxPages {
		return fmt.Errorf("the list has more than %d pages", mcpwire.MaxPages)
	}
	return nil
}

func isEmptyCursor(cursor jsontext.Value) bool { return string(cursor) == `""` }

// needsStandIn reports whether a walk through the tools ends with this page, or may for a
// host that stops at an empty cursor, and has had only tools that are not approved.
func (q *inquiry) needsStandIn(p page) bool {
	hasApproved := slices.ContainsFunc(p.definitions, func(d definition) bool { return q.permit.AllowsFacts(d.Fact) })
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	w := q.session.walks[tools.Method]
	w.hasEntries, w.hasApproved = w.hasEntries || len(p.definitions) > 0, w.hasApproved || hasApproved
	needs := w.hasEntries && !w.hasApproved && !w.stoodIn && (p.Cursor == nil || isEmptyCursor(p.Cursor))
	w.stoodIn = w.stoodIn || needs
	q.session.walks[tools.Method] = w
	return needs
}
