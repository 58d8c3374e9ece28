package guard

import (
	"errors"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

const (
	// maxListingAge bounds how long a change goes unseen that the server does not announce.
	maxListingAge = time.Minute
	// maxReads is how often a list may change while we read it.
	maxReads = 5
	// maxPages ends a list that never does.
	maxPages = 1000
)

// datedListing is a whole list, and when it was read. It is never changed.
type datedListing struct {
	listing
	at time.Time
}

// listing returns a whole list that was read since some time and has not changed, or nil.
func (s *session) listing(l *link, list *list, since time.Time) listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := l.listings[list]; known.at.After(since) {
		return known.listing
	}
	return nil
}

// currentListing returns a whole list that was read since some time, and reads it now if need
// be. The parameters are those of the host's call, and say whom the server is to answer.
func (s *session) currentListing(l *link, list *list, params object, since time.Time) (listing, error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	for range maxReads {
		if known := s.listing(l, list, since); known != nil {
			return known, nil
		}
		s.mu.Lock()
		changes := l.changes
		s.mu.Unlock()
		whole, err := s.readList(l, list, identity(params))
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		unchanged := changes == l.changes
		if unchanged {
			l.listings[list] = datedListing{whole, time.Now()}
		}
		s.mu.Unlock()
		if unchanged {
			return whole, nil
		}
	}
	return nil, errors.New("the server's lists keep changing")
}

func (s *session) readList(l *link, list *list, params object) (listing, error) {
	whole, size := listing{}, 0
	for range maxPages {
		result, err := s.ask(l, list.Method, params.JSON())
		if err != nil {
			return nil, err
		}
		size += len(result)
		if size > card.MaxDocumentBytes {
			break
		}
		p, err := list.readPage(result)
		if err != nil {
			return nil, err
		}
		s.reporter(l.target).noteEntries(list, p.definitions, s.guard.permit(l.target.locator))
		whole.add(p.definitions)
		if p.next == "" {
			return whole, nil
		}
		params = params.With("cursor", p.members.Get("nextCursor"))
	}
	return nil, errors.New("the list is too long")
}

// identity returns the parameters by which a request without a session says who
// asks, so that the server shows us what it would show the host.
func identity(params object) object {
	var kept object
	for _, member := range params.Child("_meta") {
		switch member.Name {
		case mcpwire.MetaVersion, "io.modelcontextprotocol/clientInfo", "io.modelcontextprotocol/clientCapabilities":
			kept = append(kept, member)
		}
	}
	if kept == nil {
		return nil
	}
	return object{}.With("_meta", kept.JSON())
}
