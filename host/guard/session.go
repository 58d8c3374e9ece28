package guard

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"sync"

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

// session is one host's connection. It outlasts any number of links to the server.
type session struct {
	guard   Guard
	server  Upstream
	host    *mcpwire.Lines
	log     *slog.Logger
	witness *witness

	ctx context.Context
	end context.CancelCauseFunc

	// working has a place for each goroutine that works on a call.
	working chan struct{}
	// dialling lets calls that need a link at once share one.
	dialling sync.Mutex

	// mu is never held across I/O, so that no slow peer can put off a cut.
	mu sync.Mutex
	// latest is the choice that was last made.
	latest     choice
	heldSignIn heldSignIn
	// reporters has one for each target that there was cause to report on.
	reporters map[trust.Locator]*reporter
	link      *link
	// retired is the last link whose session the server forgot. Calls may still be running on it.
	retired *link
	// unclosed has every link until it is closed, since a child that was cut takes a while to stop.
	unclosed map[*link]bool
	// calls are the requests that await an answer, by the keys of their ids.
	calls map[string]*call
	// hello is the host's initialize, with which each later link starts.
	hello *message
	// greeted means that the host has finished that handshake.
	greeted bool
	// stoodIn means that the host has our capabilities rather than the server's.
	stoodIn bool
	// hearsLogs means that those capabilities include logging.
	hearsLogs      bool
	hasListedTools bool
	views          map[*topic]view
	// walks are the host's, by the method that gives their pages.
	walks map[string]walk
	// watched holds the URIs of the host's resources/subscribe.
	watched map[string]bool
}

func newSession(ctx context.Context, g Guard, server Upstream, lines *mcpwire.Lines) *session {
	s := &session{
		guard: g, server: server, host: lines, log: g.logger(), working: make(chan struct{}, maxPending),
		reporters: map[trust.Locator]*reporter{}, calls: map[string]*call{}, views: map[*topic]view{}, walks: map[string]walk{}, watched: map[string]bool{},
		unclosed: map[*link]bool{},
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	return s
}

func (s *session) run() error {
	s.witness = s.newWitness()
	var watching sync.WaitGroup
	watching.Go(s.watch)
	go func() { s.end(s.readHost()) }()
	<-s.ctx.Done()
	watching.Wait()

	s.mu.Lock()
	retired, unclosed, last := s.retired, maps.Clone(s.unclosed), s.latest
	s.mu.Unlock()
	if retired != nil {
		retired.cut(errHostLeft)
	}
	for l := range unclosed {
		l.close()
	}
	var closing sync.WaitGroup
	closing.Go(func() { s.witness.close(last) })
	s.closeReporters()
	closing.Wait()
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
