package guard

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
	"github.com/carded-mcp/carded/trust"
)

type (
	message = mcpwire.Message
	object  = rawjson.Object
)

// CodeRefused is the JSON-RPC error code of all that a guard refuses by the
// registry's decision. It lies outside the range that JSON-RPC and MCP reserve.
const CodeRefused = -31403

// session is one host's connection. It outlasts any number of links to the server.
type session struct {
	guard  Guard
	server Upstream
	host   *mcpwire.Lines
	log    *slog.Logger

	ctx context.Context
	end context.CancelCauseFunc

	// mu is never held across I/O, so that no slow peer can put off a cut.
	mu sync.Mutex
	// latest is the choice that was last made.
	latest choice
	// reporters has one for each target that there was cause to report on.
	reporters map[trust.Locator]*reporter
	link      *link
	// calls are the requests that await an answer, by the keys of their ids.
	calls map[string]*call
	// hello is the host's initialize, with which each later link starts.
	hello *message
	// greeted means that the host has finished that handshake.
	greeted bool
	// stoodIn means that the host has our capabilities rather than the server's.
	stoodIn bool
	// views are what the host was last told of each list.
	views map[*list]view
}

// call is a request of the host's, or one of our own.
type call struct {
	message
	// link is set once the request is sent, and only that link can answer it.
	link *link
	// changes is the link's count of changes at that time.
	changes int
	// answer is set for a request of our own.
	answer chan message
	// subscription is set for a request that listens for changes to lists.
	subscription *subscription
}

func newSession(ctx context.Context, g Guard, server Upstream, lines *mcpwire.Lines) *session {
	s := &session{guard: g, server: server, host: lines, log: g.logger(), calls: map[string]*call{}, views: map[*list]view{}}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.reporters = map[trust.Locator]*reporter{}
	return s
}

func (s *session) run() error {
	var watching sync.WaitGroup
	watching.Go(s.watch)
	go func() { s.end(s.readHost()) }()
	<-s.ctx.Done()
	watching.Wait()

	s.mu.Lock()
	l := s.link
	s.mu.Unlock()
	if l != nil {
		l.close()
	}
	s.closeReporters()
	if err := context.Cause(s.ctx); !errors.Is(err, errHostLeft) {
		return err
	}
	return nil
}

var errHostLeft = errors.New("the host has left")

func (s *session) readHost() error {
	for s.ctx.Err() == nil {
		m, err := s.host.Read()
		switch refused, isRefused := errors.AsType[*mcpwire.MessageError](err); {
		case isRefused:
			answer := message{ID: jsontext.Value("null")}
			if refused.Request && refused.ID != nil {
				answer.ID = refused.ID
			}
			s.tell(answer.Fail(jsonrpc.CodeInvalidRequest, "carded: "+refused.Error()))
		case errors.Is(err, io.EOF):
			return errHostLeft
		case err != nil:
			return err
		case m.IsCall():
			s.request(m)
		default:
			s.notice(m)
		}
	}
	return nil
}

// tell sends a message to the host.
func (s *session) tell(m message) {
	if s.host.Write(m) != nil {
		s.end(errHostLeft)
	}
}

// register reports whether the call's id is free. With two calls of one id, the
// answer to a list could pass as the answer to the other.
func (s *session) register(c *call) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := mcpwire.Key(c.ID)
	if s.calls[key] != nil {
		return false
	}
	s.calls[key] = c
	return true
}

// finish answers a call, unless it has been answered or cancelled.
func (s *session) finish(c *call, answer message) {
	s.mu.Lock()
	key := mcpwire.Key(c.ID)
	open := s.calls[key] == c
	if open {
		delete(s.calls, key)
	}
	s.mu.Unlock()
	answer.ID = c.ID
	switch {
	case !open:
	case c.answer != nil:
		c.answer <- answer
	default:
		s.tell(answer)
	}
}

// fail answers a call with an error.
func (s *session) fail(c *call, err error) {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		data, _ := json.Marshal(refused.Decision.Reasons, jsontext.AllowInvalidUTF8(true)) // strings always encode
		s.finish(c, c.Fail(CodeRefused, refused.Error(), rawjson.Member{Name: "data", Value: object{}.With("reasons", data).JSON()}))
		return
	}
	s.finish(c, c.Fail(jsonrpc.CodeInternalError, "carded: "+err.Error()))
}
