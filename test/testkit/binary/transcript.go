package binary

import (
	"strings"
	"sync"
)

// A transcript collects a process's output, and can be read meanwhile.
type transcript struct {
	mu    sync.Mutex
	text  strings.Builder
	grown chan struct{} // nil while nobody watches
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grown != nil {
		close(t.grown)
		t.grown = nil
	}
	return t.text.Write(p)
}

func (t *transcript) String() string {
	text, _ := t.watch()
	return text
}

// watch returns the text so far, and a channel that is closed when there is more.
func (t *transcript) watch() (text string, grown <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grown == nil {
		t.grown = make(chan struct{})
	}
	return t.text.String(), t.grown
}
