package mcpwire

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// awaited has the ids of the calls that a server has yet to answer, so that an answer
// finds its call even if the server turned a number into a string, or the reverse.
// It is safe for concurrent use.
type awaited struct {
	mu  sync.Mutex
	ids map[string]jsontext.Value
}

// note takes each message on its way to the server.
func (w *awaited) note(m Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case m.IsCall() && w.ids == nil:
		w.ids = map[string]jsontext.Value{Key(m.ID): slices.Clone(m.ID)}
	case m.IsCall():
		w.ids[Key(m.ID)] = slices.Clone(m.ID)
	case m.Method == MethodCancelled:
		delete(w.ids, Key(m.Parameters().Get("requestId")))
	}
}

// claim reports whether an arrival answers a call, and then gives it the id as it was sent.
func (w *awaited) claim(a *arrival) bool {
	id := a.responseID()
	if id == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	key := Key(*id)
	if w.ids[key] == nil {
		key = retyped(key)
	}
	sent := w.ids[key]
	if sent != nil {
		*id = sent
		delete(w.ids, key)
	}
	return sent != nil
}

// retyped turns the [Key] of a string into that of the number with its text, and back.
func retyped(key string) string {
	if text, isString := strings.CutPrefix(key, `"`); isString {
		return text
	}
	return `"` + key
}

// responseID returns where a response has its id, even a malformed one, or nil for any other message.
func (a *arrival) responseID() *jsontext.Value {
	switch malformed, isMalformed := errors.AsType[*MessageError](a.err); {
	case isMalformed && !malformed.Request:
		return &malformed.ID
	case a.err == nil && a.message.Method == "":
		return &a.message.ID
	}
	return nil
}
