package view

import (
	"sync"

	"github.com/carded-mcp/carded/trust"
)

// Topic is one part of the state. Its zero value is what is the same for all subjects,
// such as the policy and the hold.
type Topic struct {
	// Key stands for the servers, revocations and advisories under it.
	Key trust.SubjectKey
	// Token is the id of a token that may end.
	Token string
}

// stirring is a change to a topic, for one organisation or for [Everyone].
type stirring struct {
	Topic
	org string
}

func (s *State) stir(org string, keys trust.SubjectKeys) {
	for _, key := range keys {
		s.stirred = append(s.stirred, stirring{Topic{Key: key}, org})
	}
}

func (s *State) stirAll(org string) { s.stirred = append(s.stirred, stirring{org: org}) }

// Watch waits for one change to some topics in an organisation. No other change costs it anything.
type Watch struct {
	watches *watches
	org     string
	topics  []Topic
	ended   chan struct{}
}

// watches finds the watches that have not ended. Its zero value is ready.
type watches struct {
	mu      sync.Mutex
	byTopic map[Topic]map[*Watch]struct{}
}

// Watch starts a watch on the zero topic and some others. The caller stops it. It may be
// called only inside [View.Read], so that no change falls between the reading and the watch.
func (v *View) Watch(org string, topics ...Topic) *Watch {
	ws := &v.watches
	w := &Watch{ws, org, append([]Topic{{}}, topics...), make(chan struct{})}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byTopic == nil {
		ws.byTopic = map[Topic]map[*Watch]struct{}{}
	}
	for _, topic := range w.topics {
		if ws.byTopic[topic] == nil {
			ws.byTopic[topic] = map[*Watch]struct{}{}
		}
		ws.byTopic[topic][w] = struct{}{}
	}
	return w
}

// Ended returns a channel that is closed by the change, or by [Watch.Stop].
func (w *Watch) Ended() <-chan struct{} { return w.ended }

// HasEnded reports whether that has happened.
func (w *Watch) HasEnded() bool {
	select {
	case <-w.ended:
		return true
	default:
		return false
	}
}

// Stop ends the watch, unless it is nil, and lets go of what it holds.
func (w *Watch) Stop() {
	if w == nil {
		return
	}
	w.watches.mu.Lock()
	defer w.watches.mu.Unlock()
	if !w.HasEnded() {
		close(w.ended)
	}
	for _, topic := range w.topics {
		delete(w.watches.byTopic[topic], w)
		if len(w.watches.byTopic[topic]) == 0 {
			delete(w.watches.byTopic, topic)
		}
	}
}

// tell ends the watches of some topics. The state is locked meanwhile, so it leaves the
// tidying to [Watch.Stop].
func (ws *watches) tell(changes []stirring) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, change := range changes {
		for w := range ws.byTopic[change.Topic] {
			if (change.org == Everyone || change.org == w.org) && !w.HasEnded() {
				close(w.ended)
			}
		}
	}
}
