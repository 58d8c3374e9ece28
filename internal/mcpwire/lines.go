package mcpwire

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"sync"
)

// pipeBytes is how much a pipe holds, and so the most that one read can bring.
const pipeBytes = 64 << 10

// Lines carries one message on each line, as MCP does on stdio.
type Lines struct {
	in *bufio.Scanner

	writing sync.Mutex
	out     io.Writer
}

// NewLines returns the messages of two streams, which it never closes.
func NewLines(in io.Reader, out io.Writer) *Lines { return &Lines{in: scanLines(in), out: out} }

// scanLines searches each byte once, however many reads a long line takes.
func scanLines(in io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, pipeBytes), maxMessageBytes)
	searched := 0
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	return lines
}

// Read is as in [Conn].
func (l *Lines) Read() (Message, error) {
	for l.in.Scan() {
		if line := bytes.TrimSpace(l.in.Bytes()); len(line) > 0 {
			return ParseMessage(bytes.Clone(line))
		}
	}
	return Message{}, cmp.Or(l.in.Err(), io.EOF)
}

// Write is as in [Conn].
func (l *Lines) Write(m Message) error {
	line := append(m.JSON(), '\n')
	l.writing.Lock()
	defer l.writing.Unlock()
	_, err := l.out.Write(line)
	return err
}
