package guard

import (
	"errors"
	"fmt"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

// readServer relays what a server sends, until its link ends.
func (s *session) readServer(l *link) {
	defer l.close()
	for {
		m, err := l.Read()
		if refused, ok := errors.AsType[*mcpwire.MessageError](err); ok {
			s.log.Warn("dropped a message from the server", "error", refused.Err)
			if c := s.sentOn(l, refused.ID); c != nil && !refused.Request {
				s.abort(c, refused)
			}
			continue
		}
		if err != nil {
			s.lose(l, err)
			return
		}
		// A refusal cuts the link, and what the server had already sent is dropped with it.
		switch permit := s.permit(); {
		case !permit.MayConnect() || l.lifetime.Err() != nil:
		case m.Method == "":
			s.response(l, m, permit)
		default:
			s.relay(l, m)
		}
	}
}

// lose handles a link that the server ended. The session ends too, unless a new link could work.
func (s *session) lose(l *link, err error) {
	if l.lifetime.Err() != nil || s.ctx.Err() != nil {
		return
	}
	err = fmt.Errorf("the connection to the server ended: %w", err)
	s.drop(l, err)()
	if !errors.Is(err, mcpwire.ErrSessionGone) {
		s.end(err)
	}
}

// sentOn returns the call that a link may answer with an id, or nil.
func (s *session) sentOn(l *link, id []byte) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.calls[mcpwire.Key(id)]; c != nil && c.link == l {
		return c
	}
	return nil
}

// response passes on an answer in the form that its request calls for. One that
// fits no request is dropped, since the host might match it more loosely than we do.
func (s *session) response(l *link, m message, permit host.Permit) {
	c := s.sentOn(l, m.ID)
	if c == nil {
		s.log.Debug("dropped an answer that nobody waits for")
		return
	}
	var (
		result object
		err    error
	)
	switch list := listOf(c.Method); {
	case c.answer != nil:
	case c.subscription != nil:
		s.acknowledge(c, nil) // we go on listening where the server has stopped
		return
	case m.Error != nil:
		result = s.promised(c, m)
	case list != nil:
		result, err = s.filterPage(l, c, list, m.Result, permit)
	case c.Method == mcpwire.MethodInitialize, c.Method == mcpwire.MethodDiscover:
		result, err = s.filterGreeting(l, m.Result, permit)
	}
	switch {
	case err != nil && permit.Monitored:
		s.log.Warn("would refuse an answer", "method", c.Method, "error", err)
	case err != nil:
		s.log.Warn("refused an answer", "method", c.Method, "error", err)
		m = c.Fail(CodeRefused, "carded refused the server's answer, which cannot be read in only one way.")
	case result != nil:
		m.Result, m.Error = result.JSON(), nil
	}
	s.finish(c, m)
}

// relay passes on a request or notification from the server.
func (s *session) relay(l *link, m message) {
	if m.Method == methodAcknowledged {
		params := m.Parameters()
		if c := s.sentOn(l, params.Child("_meta").Get(metaSubscription)); c != nil && c.subscription != nil {
			s.acknowledge(c, params)
			return
		}
	}
	s.mu.Lock()
	if m.IsCall() {
		l.asked[mcpwire.Key(m.ID)] = true
	} else if m.Method == mcpwire.MethodCancelled {
		delete(l.asked, mcpwire.Key(m.Parameters().Get("requestId")))
	}
	for _, list := range lists {
		if m.Method == list.changed() {
			l.changes++
			delete(l.listings, list)
		}
	}
	s.mu.Unlock()
	s.tell(m)
}
