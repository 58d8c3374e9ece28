package sandbox

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/carded-mcp/carded/card"
)

const (
	tailBytes = 16 << 10
	// lastWordsBytes is how much of a program's error output an error repeats.
	lastWordsBytes = 500
)

// tail keeps the end of what is written to it. It is safe for concurrent use.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, text...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(text), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// explain adds the program's last words to an error, on one line and without Node's stack frames.
func (t *tail) explain(err error) error {
	lines := slices.DeleteFunc(strings.Split(t.String(), "\n"), func(line string) bool { return strings.HasPrefix(line, "    at ") })
	words := strings.Join(strings.Fields(strings.Join(lines, " ")), " ")
	if words == "" {
		return err
	}
	if len(words) > lastWordsBytes {
		words = "…" + words[len(words)-lastWordsBytes:]
	}
	return fmt.Errorf("%w; it printed: %s", err, card.Printable(strings.ToValidUTF8(words, "")))
}

// meter counts what is written to it, and calls full once that is too much. It is safe
// for concurrent use.
type meter struct {
	limit   int64
	full    func()
	written atomic.Int64
}

func (m *meter) Write(text []byte) (int, error) {
	if m.written.Add(int64(len(text))) > m.limit {
		m.full()
		return 0, ErrLimit
	}
	return len(text), nil
}
