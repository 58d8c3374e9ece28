package guard

import (
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

// maxIDBytes bounds the ids of a server's requests, which we keep until they are answered.
const maxIDBytes = 1 << 10

// readServer relays what a server sends, until its link ends.
func (s *session) readServer(l *link) {
	defer l.close()
	for {
		m, err := l.Read()
		if refused, ok := errors.AsType[*mcpwire.MessageError](err); ok {
			s.log.Warn("dropped a message from the server", "error", refused.Err)
			if c := s.sentOn(l, refused.ID); c != nil && !refused.Request {
				s.failSent(l, c, refused)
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
	if errors.Is(err, mcpwire.ErrSessionGone) {
		s.retire(l)
	} else {
		defer s.end(err)
	}
	s.drop(l, err)()
}

// response passes on an answer in the form that its request calls for. One that
// fits no request is dropped, since the host might match it more loosely than we do.
func (s *session) response(l *link, m message, permit host.Permit) {
	c, err := s.sentOn(l, m.ID), m.Err()
	redirect, isRedirected := errors.AsType[*mcpwire.RedirectError](err)
	held, isHeld := errors.AsType[*oauth.HeldError](err)
	// Facts are reported and stored, so they are read as a signed-in crawl reads them.
	if holder, ok := l.Conn.(mcpwire.CredentialHolder); ok && c != nil && err == nil && treatments[c.Method].givesFacts {
		m.Result = holder.Mask().Bytes(m.Result)
	}
	switch {
	case c == nil:
		s.log.Debug("dropped an answer that nobody waits for")
	case isHeld:
		s.holdSignIn(l, c, held)
	case isRedirected:
		s.log.Warn("refused a redirect that is not approved", "error", redirect)
		s.failSent(l, c, err)
	case errors.Is(err, mcpwire.ErrNeverRan):
		s.failSent(l, c, err)
	case c.answer != nil:
		s.finish(c, m)
	case c.subscription != nil:
		s.streamEnded(l, c, m)
	case err != nil:
		s.finish(c, s.keepPromise(c, m))
	default:
		q := &inquiry{session: s, link: l, call: c, permit: permit, skills: c.skills}
		s.finish(c, s.filter(q, m))
		if q.keptNothing {
			m.Recycle()
		}
	}
}

// filter returns what the host gets for a response that has a result.
func (s *session) filter(q *inquiry, m message) message {
	filter := treatments[q.call.Method].filter
	if filter == nil {
		return m
	}
	result, err := filter(q, m.Result)
	switch _, isHeldBack := errors.AsType[*heldBackError](err); {
	case err != nil && q.permit.Monitored:
		s.log.Warn("would refuse an answer", "method", q.call.Method, "error", err)
	case err != nil:
		s.log.Warn("refused an answer", "method", q.call.Method, "error", err)
		if !isHeldBack {
			err = &heldBackError{"carded refused the server's answer, which is past a limit or cannot be read in only one way."}
		}
		return failure(q.call.message, err)
	case result != nil:
		m.Result = result.JSON()
	}
	return m
}

// relay passes on a request or notification from the server.
func (s *session) relay(l *link, m message) {
	switch {
	case m.IsCall() && !s.noteAsked(l, m):
		s.log.Debug("refused a request from the server", "limit", maxPending)
		_ = l.Write(m.Fail(jsonrpc.CodeInternalError, "carded: too many requests are waiting for the host, or the id is too long")) // a link that is broken ends by itself
	case s.takeForSubscription(l, m):
	default:
		s.noteNotice(l, m)
		s.tell(m)
	}
}

// noteAsked reports whether there is room for a request from the server.
func (s *session) noteAsked(l *link, m message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(l.asked) >= maxPending || len(m.ID) > maxIDBytes {
		return false
	}
	l.asked[mcpwire.Key(m.ID)] = true
	return true
}

func (s *session) noteNotice(l *link, m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.Method == mcpwire.MethodCancelled {
		delete(l.asked, mcpwire.Key(m.Parameters().Get("requestId")))
	}
	for _, topic := range topics {
		if m.Method == topic.changed() {
			l.outdate(topic)
		}
	}
}
