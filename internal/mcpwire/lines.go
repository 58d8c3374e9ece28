package mcpwire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
)

// pipeBytes is how much a pipe holds at first.
const pipeBytes = 64 << 10

// Lines carries one message on each line, as MCP does on stdio.
type Lines struct {
	in *bufio.Scanner
	// widenIn and widenOut act once, at the first message that does not fit in a pipe.
	widenIn, widenOut func()

	writing sync.Mutex
	out     *bufio.Writer
}

// NewLines returns the messages of two streams, which it never closes.
func NewLines(in io.Reader, out io.Writer) *Lines {
	indexEnd := func(data []byte) int { return bytes.IndexByte(data, '\n') }
	return &Lines{in: scanLines(in, maxMessageBytes, indexEnd), out: bufio.NewWriterSize(out, pipeBytes), widenIn: widener(in), widenOut: widener(out)}
}

func widener(stream any) func() {
	return sync.OnceFunc(func() {
		if file, ok := stream.(syscall.Conn); ok {
			widen(file)
		}
	})
}

// scanLines yields each line with the byte that ends it. It searches each byte once,
// however many reads a long line takes.
func scanLines(in io.Reader, limit int, indexEnd func([]byte) int) *bufio.Scanner {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, limit)
	searched := 0
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		length := len(data)
		if end := indexEnd(data[searched:]); end >= 0 {
			length = searched + end + 1
		} else if !atEOF || length == 0 {
			searched = length
			return 0, nil, nil
		}
		searched = 0
		return length, data[:length], nil
	})
	return lines
}

// scanError returns why a scanner stopped before the end, if it did.
func scanError(lines *bufio.Scanner, limit int) error {
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge(limit)
	}
	return lines.Err()
}

func tooLarge(limit int) error {
	return &UnreadableError{fmt.Errorf("a message is larger than %d MiB", limit>>20)}
}

// next returns a line that is not blank, in memory of its own.
func (l *Lines) next() ([]byte, error) {
	for l.in.Scan() {
		if line := bytes.TrimSpace(l.in.Bytes()); len(line) > 0 {
			if len(line) > pipeBytes {
				l.widenIn()
			}
			return cloneText(line), nil
		}
	}
	return nil, cmp.Or(scanError(l.in, maxMessageBytes), io.EOF)
}

// Read is as in [Conn]. Each line must be one message.
func (l *Lines) Read() (Message, error) {
	line, err := l.next()
	if err != nil {
		return Message{}, err
	}
	return ParseMessage(line)
}

// Write is as in [Conn]. It copies no large value.
func (l *Lines) Write(m Message) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	// The writer keeps its first error for Flush.
	for piece := range m.members().Pieces() {
		if len(piece) > pipeBytes {
			l.widenOut()
		}
		_, _ = l.out.Write(oneLine(piece))
	}
	_ = l.out.WriteByte('\n')
	return l.out.Flush()
}
