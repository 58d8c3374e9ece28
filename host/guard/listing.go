package guard

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/internal/mcpwire"
)

const (
	// maxListingAge bounds how long a change goes unseen that the server does not announce.
	maxListingAge = time.Minute
	// maxReads is how often a list may change while we read it.
	maxReads = 5
)

// datedListing is a whole list, with when and for whom it was read. It is never changed.
type datedListing struct {
	listing
	at time.Time
	// asker is the [identity] in the request. A server may show another one other entries.
	asker string
}

// listing returns a whole list as the server shows it to the sender of the request. A copy
// will do if it is recent and suffices, or if it was read after the request came.
func (q *inquiry) listing(list *list, suffices func(listing) bool) (listing, error) {
	if known, ok := q.copyOf(list); ok && (known.at.After(q.call.arrived) || suffices(known.listing)) {
		return known.listing, nil
	} else if !q.mayAsk {
		return nil, errMustAsk
	}
	whole, err := q.readSteadily(list)
	q.permit = q.session.permit()
	if err != nil {
		return nil, fmt.Errorf("the request cannot be checked against %s: %w", list.Method, err)
	}
	return whole, nil
}

// optionalListing is listing for a list that a server need not have. It is then nil.
func (q *inquiry) optionalListing(list *list, suffices func(listing) bool) (listing, error) {
	changes := q.changes()
	whole, err := q.listing(list, suffices)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && (refusal.Code == jsonrpc.CodeMethodNotFound || q.isUndeclared(list)) {
		q.keep(list, nil, changes)
		return nil, nil
	}
	return whole, err
}

func (q *inquiry) changes() int {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	return q.link.changes
}

// isUndeclared reports whether the server has greeted, and has not said or shown that it has a list.
func (q *inquiry) isUndeclared(list *list) bool {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	return q.link.greeted && !q.link.declared[list]
}

// copyOf returns a recent copy of a list that was read for the same asker.
func (q *inquiry) copyOf(list *list) (datedListing, bool) {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	known := q.link.listings[list]
	return known, known.asker == q.call.asker && time.Since(known.at) < maxListingAge
}

// keep stores a whole list, unless the link's count of changes has moved on since it was
// asked for. It reports whether it did.
func (q *inquiry) keep(list *list, whole listing, changes int) bool {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	q.link.declared[list] = q.link.declared[list] || len(whole) > 0
	if changes != q.link.changes {
		delete(q.link.listings, list)
		return false
	}
	q.link.listings[list] = datedListing{whole, time.Now(), q.call.asker}
	return true
}

// forget drops the copy of a list that may be out of date.
func (q *inquiry) forget(list *list) {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	delete(q.link.listings, list)
}

// readSteadily reads a list again until no change was announced meanwhile.
func (q *inquiry) readSteadily(list *list) (listing, error) {
	q.link.reading.Lock()
	defer q.link.reading.Unlock()
	if known, ok := q.copyOf(list); ok && known.at.After(q.call.arrived) {
		return known.listing, nil
	}
	for range maxReads {
		changes := q.changes()
		walked, err := mcpwire.Walk(list.ListSpec, identity(q.call.Parameters()), func(params object) (jsontext.Value, error) {
			return q.session.ask(q.link, list.Method, params.JSON())
		})
		if err != nil {
			return nil, err
		}
		definitions := list.read(walked.Items...)
		if list != resources {
			q.reporter().noteEntries(list, definitions, q.session.guard.permit(q.link.target.locator))
		}
		if whole := byName(definitions); q.keep(list, whole, changes) {
			return whole, nil
		}
	}
	return nil, errors.New("the server's lists keep changing")
}

// identity returns the parameters by which a request without a session says who
// asks, so that the server shows us what it would show the host.
func identity(params object) object {
	var kept object
	for _, member := range params.Child("_meta") {
		switch member.Name {
		case mcpwire.MetaVersion, metaClient, "io.modelcontextprotocol/clientCapabilities":
			kept = append(kept, member)
		}
	}
	if kept == nil {
		return nil
	}
	return object{}.With("_meta", kept.JSON())
}

const metaClient = "io.modelcontextprotocol/clientInfo"
