package guard

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// Since 2026-07-28 a host hears of changes only within a request that stays open.
const (
	methodListen       = "subscriptions/listen"
	methodAcknowledged = "notifications/subscriptions/acknowledged"
	metaSubscription   = "io.modelcontextprotocol/subscriptionId"
	// watchedURIs is the member of a subscription's filter that names resources.
	watchedURIs = "resourceSubscriptions"
)

// subscription is a host's subscriptions/listen. It outlasts the server's streams.
type subscription struct {
	// topics are accepted even if the server does not, since approvals change lists too.
	topics []*topic

	// The session's lock guards the rest.

	// acknowledging is set before the host is told, and acknowledged after.
	acknowledging, acknowledged bool
	// accepted is the filter that the server last agreed to, if it agreed to anything.
	accepted object
	// openedAt is when the server did so for the stream that is open, if one is.
	openedAt time.Time
	// hasGap means that changes may have gone unheard since the host was told that it is listening.
	hasGap bool
	// failures counts the tries since a stream was last open, and briefStreams the streams in a row that did not last.
	failures, briefStreams int
}

// subscriptionOf returns nil unless a request is subscriptions/listen.
func subscriptionOf(m message) *subscription {
	if m.Method != methodListen {
		return nil
	}
	wanted := m.Parameters().Child("notifications")
	return &subscription{topics: slices.DeleteFunc(slices.Clone(topics), func(t *topic) bool { return !slices.Equal(wanted.Get(t.flag()), jsonTrue) })}
}

// admitListen takes the resources that the host may not read out of a subscription. The
// server's acknowledgment then tells the host which are left.
func admitListen(q *inquiry) error {
	params, err := q.parameters("notifications")
	if err != nil || params.Get("notifications") == nil {
		return err
	}
	filter, err := unambiguous(params.Get("notifications"), watchedURIs)
	if err != nil || filter.Get(watchedURIs) == nil {
		return err
	}
	var (
		uris []string
		kept []jsontext.Value
	)
	if json.Unmarshal(filter.Get(watchedURIs), &uris) != nil || len(uris) > maxPending {
		return fmt.Errorf("%w: %s must be a list of at most %d URIs", errParameters, watchedURIs, maxPending)
	}
	for _, uri := range uris {
		err := q.admitURI(uri)
		if _, isHeldBack := errors.AsType[*heldBackError](err); isHeldBack {
			q.session.log.Warn(hid(q.permit)+" a resource from a subscription", "reason", err)
		} else if err != nil {
			return err
		}
		if err == nil || q.permit.Monitored {
			kept = append(kept, rawjson.String(uri))
		}
	}
	q.outgoing.Params = params.With("notifications", filter.With(watchedURIs, rawjson.Array(kept)).JSON()).JSON()
	return nil
}

// takeForSubscription handles a notification by which the server opens or ends a
// subscription's stream, and reports whether it was one.
func (s *session) takeForSubscription(l *link, m message) bool {
	switch m.Method {
	case methodAcknowledged:
		if c := s.sentOn(l, m.Parameters().Child("_meta").Get(metaSubscription)); c != nil && c.subscription != nil {
			s.streamOpened(l, c, m.Parameters())
			return true
		}
	case mcpwire.MethodCancelled:
		id := m.Parameters().Get("requestId")
		if c := s.sentOn(l, id); c != nil && c.subscription != nil && !s.isAsked(l, id) {
			s.failSent(l, c, errStreamEnded)
			return true
		}
	}
	return false
}

// isAsked reports whether an id is that of a request from the server.
func (s *session) isAsked(l *link, id []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.asked[mcpwire.Key(id)]
}

// acknowledge confirms a subscription once, with the parameters of the server's own
// confirmation if there is one.
func (s *session) acknowledge(c *call, params object) {
	s.mu.Lock()
	repeated := c.subscription.acknowledging
	c.subscription.acknowledging = true
	s.mu.Unlock()
	if repeated {
		return
	}
	accepted := params.Child("notifications")
	for _, topic := range c.subscription.topics {
		accepted = accepted.With(topic.flag(), jsonTrue)
	}
	s.tell(message{Method: methodAcknowledged, Params: within(c, params.With("notifications", accepted.JSON()))})
	s.mu.Lock()
	defer s.mu.Unlock()
	c.subscription.acknowledged = true
}

// within returns the parameters of a notification that belongs to a subscription.
func within(c *call, params object) []byte {
	return params.With("_meta", params.Child("_meta").With(metaSubscription, c.ID).JSON()).JSON()
}
