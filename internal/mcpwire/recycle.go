package mcpwire

import (
	"bytes"
	"sync"
)

// maxRecycledBytes keeps one huge message from holding its memory for long.
const maxRecycledBytes = 8 << 20

// spare has the memory of large messages that are done with. Allocating and collecting
// that anew costs a relay more than reading the message does.
var spare sync.Pool

// cloneText returns a copy of text, in spare memory if it is large.
func cloneText(text []byte) []byte {
	if len(text) < pipeBytes {
		return bytes.Clone(text)
	}
	// A message that is kept must not hold on to much more than its size.
	if memory, ok := spare.Get().(*[]byte); ok && cap(*memory) <= 2*len(text) {
		return append((*memory)[:0], text...)
	}
	return bytes.Clone(text)
}

// Recycle lets a later message use this one's memory. It is optional, and may be called
// once, when nothing refers to any of the message's values any more.
func (m Message) Recycle() {
	if memory := m.memory; len(memory) >= pipeBytes && cap(memory) <= maxRecycledBytes {
		spare.Put(&memory)
	}
}
