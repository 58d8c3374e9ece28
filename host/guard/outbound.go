package guard

import (
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

// request takes a request of the host's. Whatever has to wait for the server does
// so aside, since the server may itself be waiting for the host's next message.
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
	r := s.rule()
	if !r.admits() {
		go s.standIn(c, r)
		return
	}
	l, err := s.connect(c)
	if err != nil {
		s.fail(c, err)
		return
	}
	if list := listUsedBy(m.Method); list != nil {
		s.use(l, c, list, r)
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
// have no current one that has the name, we look first.
func (s *session) use(l *link, c *call, list *list, r ruling) {
	params, err := mcpwire.ReadObject(c.Params, "name")
	if err != nil && !r.monitored {
		s.finish(c, c.Fail(jsonrpc.CodeInvalidParams, "carded: the parameters were refused: "+err.Error()))
		return
	}
	name, now := params.Text("name"), time.Now()
	if known := s.listing(l, list, now.Add(-maxListingAge))[name]; known != nil {
		s.judge(l, c, list, name, known)
		return
	}
	go func() {
		<-l.ready
		listing, err := s.look(l, list, params, now)
		if err != nil && !s.rule().monitored {
			s.fail(c, fmt.Errorf("the %s cannot be checked: %w", list.kind, err))
			return
		}
		s.judge(l, c, list, name, listing[name])
	}()
}

func (s *session) judge(l *link, c *call, list *list, name string, definitions []definition) {
	r := s.rule()
	if r.admits() && !r.approvesAll(definitions) {
		why := fmt.Sprintf("The %s %s is not approved in the form that the server has now.", list.kind, card.Quote(name))
		if definitions == nil {
			why = fmt.Sprintf("The server does not list the %s %s.", list.kind, card.Quote(name))
		}
		if !r.monitored {
			s.log.Warn("refused a call", "reason", why)
			s.finish(c, c.Fail(CodeRefused, "carded refused the call. "+why))
			return
		}
		s.log.Warn("would refuse a call", "reason", why)
	}
	if len(definitions) > 0 {
		s.send(l, c, definitions[0].raw)
	} else {
		s.forward(l, c)
	}
}

func (s *session) forward(l *link, c *call) { s.send(l, c, nil) }

// send is the only way by which a request reaches the server. The tool is the
// definition of what it calls, if anything.
func (s *session) send(l *link, c *call, tool []byte) {
	if r := s.rule(); !r.admits() {
		s.abort(c, &RefusedError{r.Decision})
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
	s.rule()
	s.mu.Lock()
	l := s.link
	pass := l != nil && l.isReady()
	switch m.Method {
	case "":
		key := mcpwire.Key(m.ID)
		if pass = l != nil && l.asked[key]; pass {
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
		return checked != "" && method != checked && mcpwire.Resembles(method, checked)
	}
	for _, list := range lists {
		if resembles(list.method) || resembles(list.use) {
			return true
		}
	}
	return resembles(mcpwire.MethodInitialize) || resembles(mcpwire.MethodDiscover)
}
