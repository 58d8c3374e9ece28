package guard

import (
	"slices"
)

// Since 2026-07-28 a host hears of changes only within a request that stays open.
const (
	methodListen       = "subscriptions/listen"
	methodAcknowledged = "notifications/subscriptions/acknowledged"
	metaSubscription   = "io.modelcontextprotocol/subscriptionId"
)

// subscription is a host's wish to hear of changes to lists. We accept it even if
// the server does not, since approvals change lists too.
type subscription struct {
	lists []*list
	// acknowledging and acknowledged are guarded by the session's lock.
	acknowledging, acknowledged bool
}

func (l *list) flag() string { return l.Capability + "ListChanged" }

// subscriptionOf returns nil unless a request listens for changes to a list.
func subscriptionOf(m message) *subscription {
	if m.Method != methodListen {
		return nil
	}
	wanted := m.Parameters().Child("notifications")
	heard := slices.DeleteFunc(slices.Clone(lists), func(l *list) bool { return !slices.Equal(wanted.Get(l.flag()), jsonTrue) })
	if len(heard) == 0 {
		return nil
	}
	return &subscription{lists: heard}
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
	for _, list := range c.subscription.lists {
		accepted = accepted.With(list.flag(), jsonTrue)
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

// resubscribe gives a new link the subscriptions that are older than its first call.
func (s *session) resubscribe(l *link, first *call) {
	var older []*call
	s.mu.Lock()
	for _, c := range s.calls {
		if c.subscription != nil && c.subscription.acknowledging && c != first {
			older = append(older, c)
		}
	}
	s.mu.Unlock()
	for _, c := range older {
		s.forward(l, c)
	}
}

// notices returns the messages that tell the host of a change to a list, or none if
// it is not listening. The session's lock must be held.
func (s *session) notices(list *list) (notices []message) {
	for _, c := range s.calls {
		if c.subscription != nil && c.subscription.acknowledged && slices.Contains(c.subscription.lists, list) {
			notices = append(notices, message{Method: list.changed(), Params: within(c, nil)})
		}
	}
	if len(notices) == 0 && s.greeted {
		return []message{{Method: list.changed()}}
	}
	return notices
}
