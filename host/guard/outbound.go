package guard

import (
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// request takes a request of the host's. Whatever has to wait for the server does
// so in a goroutine, since the server may itself be waiting for the host's next message.
func (s *session) request(m message) {
	c := &call{message: m, subscription: subscriptionOf(m)}
	if misspelt(m.Method) || !s.register(c) {
		s.tell(m.Fail(jsonrpc.CodeInvalidRequest, "carded: the method is misspelt, or the id is in use"))
		return
	}
	if m.Method == mcpwire.MethodInitialize {
		s.mu.Lock()
		s.hello = &m
		s.mu.Unlock()
	}
	chosen := s.choose()
	if !chosen.permit.MayConnect() {
		go s.standIn(c, chosen)
		return
	}
	l, err := s.connect(c)
	if err != nil {
		s.fail(c, err)
		return
	}
	if list := listUsedBy(m.Method); list != nil {
		s.use(l, c, list, chosen.permit)
	} else if l.isReady() {
		s.forward(l, c)
	} else {
		go func() {
			<-l.ready
			s.forward(l, c)
		}()
	}
}

// use takes a call of a tool or prompt, which is judged by the server's list. If we
// have no current one that has the name, we read it first.
func (s *session) use(l *link, c *call, list *list, permit host.Permit) {
	params, err := rawjson.ReadObject(c.Params, "name")
	if err != nil && !permit.Monitored {
		s.finish(c, c.Fail(jsonrpc.CodeInvalidParams, "carded: the parameters were refused: "+err.Error()))
		return
	}
	name, now := params.Text("name"), time.Now()
	if known := s.listing(l, list, now.Add(-maxListingAge))[name]; known.facts != nil {
		s.judge(l, c, list, name, known)
		return
	}
	go func() {
		<-l.ready
		listing, err := s.currentListing(l, list, params, now)
		if err != nil && !s.permit().Monitored {
			s.fail(c, fmt.Errorf("the %s cannot be checked: %w", list.Kind, err))
			return
		}
		s.judge(l, c, list, name, listing[name])
	}()
}

// judge sends a call on, unless the entries of its name are missing or not approved.
func (s *session) judge(l *link, c *call, list *list, name string, entries namesakes) {
	permit := s.permit()
	if permit.MayConnect() && !permit.Enforced().AllowsFacts(entries.facts...) {
		why := fmt.Sprintf("The %s %s is not approved in the form that the server has now.", list.Kind, card.Quote(name))
		if entries.facts == nil {
			why = fmt.Sprintf("The server does not list the %s %s.", list.Kind, card.Quote(name))
		}
		if !permit.Monitored {
			s.log.Warn("refused a call", "reason", why)
			s.finish(c, c.Fail(CodeRefused, "carded refused the call. "+why))
			return
		}
		s.log.Warn("would refuse a call", "reason", why)
	}
	s.send(l, c, entries.first)
}

func (s *session) forward(l *link, c *call) { s.send(l, c, nil) }

// send is the only way by which a request reaches the server. The tool is the
// definition of what it calls, if anything.
func (s *session) send(l *link, c *call, tool []byte) {
	if permit := s.permit(); !permit.MayConnect() {
		s.abort(c, &RefusedError{permit.Decision})
		return
	}
	s.mu.Lock()
	open, err := s.calls[mcpwire.Key(c.ID)] == c && c.link != l, l.failure
	if open && err == nil {
		c.link, c.changes = l, l.changes
	}
	s.mu.Unlock()
	if open && err == nil {
		m := c.message
		m.Tool = tool
		err = l.Write(m)
	}
	if err != nil && l.lifetime.Err() != nil {
		err = l.cause()
	}
	if err != nil {
		s.abort(c, err)
	}
}

// notice takes a notification or a response from the host.
func (s *session) notice(m message) {
	if misspelt(m.Method) || listUsedBy(m.Method) != nil {
		s.log.Warn("dropped a call that has no id")
		return
	}
	s.permit() // which cuts the link to a server that is no longer allowed
	s.mu.Lock()
	l := s.link
	pass := l != nil && l.isReady()
	switch m.Method {
	case "":
		key := mcpwire.Key(m.ID)
		pass = l != nil && l.asked[key]
		if pass {
			delete(l.asked, key)
		}
	case mcpwire.MethodInitialized:
		s.greeted = true
	case mcpwire.MethodCancelled:
		delete(s.calls, mcpwire.Key(m.Parameters().Get("requestId")))
	}
	s.mu.Unlock()
	if !pass {
		return
	}
	if err := l.Write(m); err != nil && l.lifetime.Err() == nil {
		s.log.Warn("a message did not reach the server", "error", err)
	}
}

// misspelt reports whether a lenient server could take a method for one that we
// check, although we would not.
func misspelt(method string) bool {
	resembles := func(checked string) bool {
		return checked != "" && method != checked && rawjson.Resembles(method, checked)
	}
	for _, list := range lists {
		if resembles(list.Method) || resembles(list.Use) {
			return true
		}
	}
	return resembles(mcpwire.MethodInitialize) || resembles(mcpwire.MethodDiscover)
}
