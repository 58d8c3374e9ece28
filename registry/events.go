package registry

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/carded-mcp/carded/trust"
)

// The types of event in an organisation's stream.
const (
	// StreamRevocation carries a revocation that was made or lifted.
	StreamRevocation = "revocation"
	// StreamLists says that a signed list has changed. Each stream starts with one.
	StreamLists = "lists"
)

// Event is one event in an organisation's stream.
type Event struct {
	// ID resumes the stream after this event, on any replica.
	ID   string
	Type string
	// Revocation is set for StreamRevocation, and Lists for StreamLists.
	Revocation *trust.Revocation
	Lists      ListSequences
}

// ListSequences are the sequence numbers of an organisation's signed lists.
type ListSequences struct {
	Revocations int64 `json:"revocations"`
	Allowlist   int64 `json:"allowlist"`
}

// Stream follows the changes that concern one organisation's hosts. It holds no
// queue, only its place in the registry's state, so a reader that falls behind
// costs nothing and holds up nobody.
type Stream struct {
	registry *Registry
	org      string
	hash     secretHash
	// recorded is the last revocation sent, and revision the last change announced.
	recorded, revision int64
}

// defaultMaxStreams is generous, because one token may serve a whole fleet.
const defaultMaxStreams = 10_000

var errTooManyStreams = &Error{Kind: RateLimited, Message: "this token holds too many event streams on this replica", RetryAfter: 30 * time.Second}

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
		if c.byToken[tokenID]--; c.byToken[tokenID] == 0 {
			delete(c.byToken, tokenID)
		}
	})
	return nil
}

// OpenStream starts a stream after the event with an id or, with none, from now.
// It counts against the actor's token until the context ends.
func (r *Registry) OpenStream(ctx context.Context, actor Actor, org, lastEventID string) (*Stream, error) {
	if err := r.enterOrg(actor, consult, org); err != nil {
		return nil, err
	}
	stream := &Stream{registry: r, org: org, recorded: -1}
	if lastEventID != "" {
		recorded, err := strconv.ParseUint(lastEventID, 10, 63)
		if err != nil {
			return nil, errorf(Invalid, "Last-Event-ID is not an id that this stream gave")
		}
		stream.recorded = int64(recorded)
	}
	if err := r.streams.hold(ctx, actor.TokenID, cmp.Or(r.config.MaxStreams, defaultMaxStreams)); err != nil {
		return nil, err
	}
	// The host may come from a replica that was ahead of this one.
	if err := r.catchUp(ctx); err != nil {
		return nil, errors.Join(errInDoubt, err)
	}
	return stream, r.view.read(r.now(), func(s *state) error {
		if token := s.tokens[actor.TokenID]; token != nil {
			stream.hash = token.Hash
		}
		if stream.recorded < 0 {
			stream.recorded = 0
			for i := len(s.history) - 1; i >= 0 && stream.recorded == 0; i-- {
				if s.history[i].HoldsFor(org) {
					stream.recorded = s.history[i].Recorded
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
	r := stream.registry
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for {
		var changed <-chan struct{}
		now := r.now()
		err := r.view.read(now, func(s *state) error {
			if token := s.tokensByHash[stream.hash]; token == nil || !token.InForce(now) {
				return errBadToken
			}
			events, changed = stream.pending(s), r.view.changed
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
		case <-r.streaming.Done():
			return nil, r.streaming.Err()
		}
	}
}

func (stream *Stream) pending(s *state) (events []Event) {
	first, _ := slices.BinarySearchFunc(s.history, stream.recorded+1, func(r *trust.Revocation, recorded int64) int { return cmp.Compare(r.Recorded, recorded) })
	for _, revocation := range s.history[first:] {
		if len(events) == maxEventBatch {
			return events
		}
		if revocation.HoldsFor(stream.org) {
			stream.recorded = revocation.Recorded
			events = append(events, Event{ID: strconv.FormatInt(stream.recorded, 10), Type: StreamRevocation, Revocation: s.disclose(revocation, stream.org)})
		}
	}
	if allowlist := s.allowlistMark(stream.org); allowlist.revision != stream.revision {
		stream.revision = allowlist.revision
		events = append(events, Event{
			ID: strconv.FormatInt(stream.recorded, 10), Type: StreamLists, Lists: ListSequences{s.revocationMark(stream.org).sequence, allowlist.sequence},
		})
	}
	return events
}

// EndStreams ends every event stream, so that a server can finish shutting down.
func (r *Registry) EndStreams() { r.endStreams() }
