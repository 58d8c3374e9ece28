package guard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
)

const (
	// The wait before a subscription's stream is opened again doubles from the first to the last.
	firstReopen = 100 * time.Millisecond
	lastReopen  = 30 * time.Second
	// maxReopens is how many streams in a row may fail to open before the host is told.
	maxReopens = 10
)

var errStreamEnded = errors.New("the server ended the stream")

// streamOpened takes the server's acknowledgment. After a gap, all that the host listens
// for counts as changed.
func (s *session) streamOpened(l *link, c *call, params object) {
	accepted := slices.DeleteFunc(params.Child("notifications"), func(m rawjson.Member) bool {
		return string(m.Value) == "false" || string(m.Value) == "[]"
	})
	s.mu.Lock()
	sub := c.subscription
	hadGap := sub.hasGap
	sub.accepted, sub.openedAt, sub.hasGap = accepted, time.Now(), false
	if hadGap {
		l.outdate(sub.topics...)
	}
	s.mu.Unlock()
	s.acknowledge(c, params)
	if !hadGap {
		return
	}
	for _, topic := range sub.topics {
		s.tell(message{Method: topic.changed(), Params: within(c, nil)})
	}
	_ = rawjson.EachElement(accepted.Get(watchedURIs), func(uri jsontext.Value) error { // without a list, no resource is watched
		s.tell(message{Method: "notifications/resources/updated", Params: within(c, object{}.With("uri", uri))})
		return nil
	})
}

// streamEnded takes the response to a subscription.
func (s *session) streamEnded(l *link, c *call, answer message) {
	s.mu.Lock()
	sub := c.subscription
	wasServed := len(sub.accepted) > 0
	isRefused := answer.Error == nil || mcpwire.IsRefusal(answer.Err())
	wasOpen := !sub.openedAt.IsZero()
	s.mu.Unlock()
	switch {
	case !isRefused, wasServed && wasOpen:
		s.failSent(l, c, cmp.Or(answer.Err(), errStreamEnded))
	case wasServed:
		s.giveUp(c, cmp.Or(answer.Err(), errStreamEnded))
	case len(sub.topics) > 0:
		s.acknowledge(c, nil) // the server has no such notices, and we have our own
	default:
		s.finish(c, answer)
	}
}

// interrupt handles a subscription that has no stream. One for lists waits out a refusal of
// the server, so that it hears when that is back. Other faults are tried again for a while.
func (s *session) interrupt(c *call, cause error) {
	sub := c.subscription
	_, isRefused := errors.AsType[*RefusedError](cause)
	if isRefused && len(sub.topics) > 0 {
		s.acknowledge(c, nil)
		return
	}
	s.mu.Lock()
	if !sub.openedAt.IsZero() {
		sub.failures = 0
		// A stream that ends at once must not be opened ten times a second for ever.
		sub.briefStreams++
		if time.Since(sub.openedAt) > lastReopen {
			sub.briefStreams = 0
		}
	}
	sub.failures++
	sub.openedAt, sub.hasGap = time.Time{}, sub.acknowledging || len(sub.topics) > 0
	failures, wait := sub.failures, min(firstReopen<<min(max(sub.failures, sub.briefStreams)-1, maxReopens), lastReopen)
	if s.link != nil {
		s.link.outdate(sub.topics...)
	}
	s.mu.Unlock()
	if isRefused || errors.Is(cause, errParameters) || failures > maxReopens {
		s.giveUp(c, cause)
		return
	}
	if len(sub.topics) > 0 {
		s.acknowledge(c, nil)
	}
	s.log.Info("opening a subscription again", "after", wait, "error", cause)
	time.AfterFunc(wait, func() { s.reopen(c) })
}

func (s *session) giveUp(c *call, cause error) {
	s.log.Warn("a subscription has ended, so the host hears of no more changes", "error", cause)
	s.fail(c, fmt.Errorf("the subscription cannot be kept open: %w", cause))
}

// reopen sends a subscription to the server, unless it has ended or has a stream.
func (s *session) reopen(c *call) {
	s.mu.Lock()
	isDue := s.ctx.Err() == nil && s.calls[mcpwire.Key(c.ID)] == c && c.link == nil
	s.mu.Unlock()
	if isDue {
		s.dispatch(c)
	}
}

// resubscribe gives a new link what the host had subscribed to before its first call.
func (s *session) resubscribe(first *call) {
	s.mu.Lock()
	calls, uris := slices.Collect(maps.Values(s.calls)), slices.Collect(maps.Keys(s.watched))
	calls = slices.DeleteFunc(calls, func(c *call) bool { return c.subscription == nil || !c.subscription.acknowledging || c == first })
	s.mu.Unlock()
	for _, c := range calls {
		s.reopen(c)
	}
	for _, uri := range uris {
		c := ownCall(methodSubscribe, object{}.With("uri", rawjson.String(uri)).JSON())
		if _, err := s.await(c, func() { s.dispatch(c) }); err != nil {
			s.log.Warn("a resource's subscription was lost with the server's session", "error", err)
		}
	}
}

// noteWatched remembers a resources/subscribe that succeeded, which a new session would not know.
func noteWatched(q *inquiry, _ []byte) (object, error) {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	if len(q.session.watched) < maxPending {
		q.session.watched[q.call.Parameters().Text("uri")] = true
	}
	return nil, nil
}

// forgetWatched lets every resources/unsubscribe pass, since it only ends what was allowed.
func forgetWatched(q *inquiry) error {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	delete(q.session.watched, q.call.Parameters().Text("uri"))
	return nil
}
