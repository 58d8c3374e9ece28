package mcpwire

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/internal/rawjson"
	"github.com/carded-mcp/carded/internal/secret"
)

// maxReplies is how many of a server's own requests are answered in one session.
const maxReplies = 100

// errHungUp is a connection that ended while a call waited for its answer.
var errHungUp = errors.New("the server hung up")

// session is the probe's end of one connection. It makes one call at a time.
type session struct {
	conn  Conn
	close func() error
	// meta goes with each call in a protocol version that has no handshake.
	meta jsontext.Value
	// mask is applied to each result.
	mask secret.Mask
	// changed holds a token once the server has said that a list changed.
	changed chan struct{}

	lastID  int
	waiting atomic.Pointer[pendingCall]
	// ended is closed when nothing more can be read, and failure then says why.
	ended   chan struct{}
	failure error
}

type pendingCall struct {
	Message
	answer chan Message
}

func openSession(ctx context.Context, dial Dialer) (*session, error) {
	conn, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, close: sync.OnceValue(conn.Close), changed: make(chan struct{}, 1), ended: make(chan struct{})}
	go s.read()
	return s, nil
}

func (s *session) read() {
	defer close(s.ended)
	for replies := 0; ; {
		m, err := s.conn.Read()
		switch malformed, isMalformed := errors.AsType[*MessageError](err); {
		case isMalformed:
			if !malformed.Request {
				s.settle(Message{ID: malformed.ID}.failedBy(malformed))
			}
		case err != nil:
			s.failure = err
			return
		case m.Method == "":
			s.settle(m)
		case m.IsCall() && replies < maxReplies:
			replies++
			go s.reply(m)
		case isListChange(m):
			select {
			case s.changed <- struct{}{}:
			default:
			}
		}
	}
}

func isListChange(m Message) bool { return !m.IsCall() && strings.HasSuffix(m.Method, "/list_changed") }

// settle hands a response to the call that waits for it. Any other is dropped.
func (s *session) settle(response Message) {
	if call := s.waiting.Load(); call != nil && call.isAnsweredBy(response) && s.waiting.CompareAndSwap(call, nil) {
		call.answer <- response
	}
}

// reply answers a ping, and refuses all else that the probe has offered.
func (s *session) reply(request Message) {
	response := request.Fail(jsonrpc.CodeMethodNotFound, "carded only reads what a server offers")
	if request.Method == "ping" {
		response = request.Answer(nil)
	}
	_ = s.conn.Write(response) // a broken connection shows in the next call
}

// call returns a method's result.
func (s *session) call(ctx context.Context, method string, params rawjson.Object) (jsontext.Value, error) {
	if s.meta != nil {
		params = params.With("_meta", s.meta)
	}
	s.lastID++
	call := &pendingCall{Message{ID: jsontext.Value(strconv.Itoa(s.lastID)), Method: method, Params: params.JSON()}, make(chan Message, 1)}
	s.waiting.Store(call)
	if err := s.conn.Write(call.Message); err != nil {
		return nil, s.hangUp(ctx, err)
	}
	select {
	case response := <-call.answer:
		return s.mask.Bytes(response.Result), response.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.ended:
	}
	select {
	case response := <-call.answer: // it came just before the end
		return s.mask.Bytes(response.Result), response.Err()
	default:
		return nil, s.hangUp(ctx, s.failure)
	}
}

// hangUp explains a connection that broke, by the exit status of a child where there is one.
func (s *session) hangUp(ctx context.Context, cause error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(cause, ErrSessionGone), isUnreadable(cause):
		return cause
	}
	if exit := s.close(); exit != nil {
		return fmt.Errorf("%w: %w", errHungUp, exit)
	}
	return errHungUp
}
