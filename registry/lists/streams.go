package lists

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// Streams opens hosts' event streams.
type Streams struct {
	view        *view.View
	gate        *access.Gate
	counts      streamCounts
	maxPerToken int
	// open ends when the server begins to shut down.
	open context.Context
	end  context.CancelFunc
}

// NewStreams returns streams that end with the context at the latest. A token may
// hold maxPerToken of them; zero means the default.
func NewStreams(ctx context.Context, v *view.View, gate *access.Gate, maxPerToken int) *Streams {
	ss := &Streams{view: v, gate: gate, maxPerToken: cmp.Or(maxPerToken, defaultMaxStreams)}
	ss.open, ss.end = context.WithCancel(ctx)
	return ss
}

// Event is one event in an organisation's stream.
type Event struct {
	// ID resumes the stream after this event, on any replica.
	ID   string
	Type string
	// Revocation is set for StreamRevocation, Lists for StreamLists, and Statement, a
	// compact JWS, for StreamStatement.
	Revocation *trust.Revocation
	Lists      v1.ListSequences
	Statement  []byte
}

// Stream follows the changes that concern one organisation's hosts. It holds no
// queue, only its place in the registry's state, so a reader that falls behind
// costs nothing and holds up nobody.
type Stream struct {
	streams *Streams
	org     string
	reader  reader
	// recorded is the last revocation sent, and revision the last change announced.
	recorded, revision int64
}

// defaultMaxStreams is generous, because one token may serve a whole fleet.
const defaultMaxStreams = 10_000

var errTooManyStreams = &failure.Error{Kind: failure.RateLimited, Message: "this token holds too many event streams on this replica", RetryAfter: 30 * time.Second}

// streamCounts bounds the open streams of each token. Its zero value is ready.
type streamCounts struct {
	mu      sync.Mutex
	byToken map[string]int
}

// hold counts one more stream until the context ends, unless that passes the limit.
func (c *streamCounts) hold(ctx context.Context, tokenID string, limit int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byToken[tokenID] >= limit {
		return errTooManyStreams
	}
	if c.byToken == nil {
		c.byToken = map[string]int{}
	}
	c.byToken[tokenID]++
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.byToken[tokenID]--
		if c.byToken[tokenID] == 0 {
			delete(c.byToken, tokenID)
		}
	})
	return nil
}

// reader is the token with which a stream was opened.
type reader struct {
	tokenID string
	hash    ids.SecretHash
}

// admit counts a stream against the actor's token until the context ends.
func (ss *Streams) admit(ctx context.Context, actor access.Actor) (reader, error) {
	r := reader{tokenID: actor.TokenID}
	if err := ss.counts.hold(ctx, actor.TokenID, ss.maxPerToken); err != nil {
		return r, err
	}
	err := ss.view.Read(ss.view.Now(), func(s *view.State) error {
		if token := s.Tokens[actor.TokenID]; token != nil {
			r.hash = token.Hash
		}
		return nil
	})
	return r, err
}

func (r reader) check(s *view.State, now time.Time) error {
	if token := s.TokensByHash[r.hash]; token == nil || !token.InForce(now) {
		return access.ErrBadToken
	}
	return nil
}

// Open starts a stream after the event with an id or, with none, from now.
// It counts against the actor's token until the context ends.
func (ss *Streams) Open(ctx context.Context, actor access.Actor, org, lastEventID string) (*Stream, error) {
	if err := ss.gate.EnterOrg(actor, access.Consult, org); err != nil {
		return nil, err
	}
	stream := &Stream{streams: ss, org: org, recorded: -1}
	if lastEventID != "" {
		recorded, err := strconv.ParseUint(lastEventID, 10, 63)
		if err != nil {
			return nil, failure.New(failure.Invalid, "Last-Event-ID is not an id that this stream gave")
		}
		stream.recorded = int64(recorded)
	}
	var err error
	if stream.reader, err = ss.admit(ctx, actor); err != nil {
		return nil, err
	}
	// The host may come from a replica that was ahead of this one.
	if err := ss.view.CatchUp(ctx); err != nil {
		return nil, errors.Join(errInDoubt, err)
	}
	return stream, ss.view.Read(ss.view.Now(), func(s *view.State) error {
		if stream.recorded < 0 {
			stream.recorded = 0
			for i := len(s.History) - 1; i >= 0 && stream.recorded == 0; i-- {
				if s.History[i].HoldsFor(org) {
					stream.recorded = s.History[i].Recorded
				}
			}
		}
		return nil
	})
}

// maxEventBatch bounds how long one reader that is far behind holds the view.
const maxEventBatch = 1000

// Next returns the next events. If none comes within patience it returns none,
// which is the time for a heartbeat. It fails once the token is no longer in
// force, the replica is in doubt, or the registry is shutting down.
func (stream *Stream) Next(ctx context.Context, patience time.Duration) (events []Event, err error) {
	ss := stream.streams
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for {
		var changed <-chan struct{}
		now := ss.view.Now()
		err := ss.view.Read(now, func(s *view.State) error {
			if err := stream.reader.check(s, now); err != nil {
				return err
			}
			events, changed = stream.pending(s), ss.view.Changed()
			return nil
		})
		if err != nil || len(events) > 0 {
			return events, err
		}
		select {
		case <-changed:
		case <-timeout.C:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ss.open.Done():
			return nil, ss.open.Err()
		}
	}
}

func (stream *Stream) pending(s *view.State) (events []Event) {
	first, _ := slices.BinarySearchFunc(s.History, stream.recorded+1, func(r *trust.Revocation, recorded int64) int { return cmp.Compare(r.Recorded, recorded) })
	for _, revocation := range s.History[first:] {
		if len(events) == maxEventBatch {
			return events
		}
		if shown := revocation.ShownTo(stream.org); shown != nil {
			stream.recorded = revocation.Recorded
			events = append(events, Event{ID: strconv.FormatInt(stream.recorded, 10), Type: v1.StreamRevocation, Revocation: shown})
		}
	}
	if allowlist := s.AllowlistMark(stream.org); allowlist.Revision != stream.revision {
		stream.revision = allowlist.Revision
		events = append(events, Event{
			ID: strconv.FormatInt(stream.recorded, 10), Type: v1.StreamLists, Lists: v1.ListSequences{Revocations: s.RevocationMark(stream.org).Sequence, Allowlist: allowlist.Sequence},
		})
	}
	return events
}

// End ends every event stream, so that a server can finish shutting down.
func (ss *Streams) End() { ss.end() }
