package mcpwire

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"
	"testing/iotest"

	jsonv1 "github.com/go-json-experiment/json/v1"
)

func addMessages(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"a","params":{"b":"\ud83d"},"x":0}`,
		"{\"id\":\"1\",\r\"result\":[\n],\"error\":null}",
		`{"jsonrpc":"2.0","id":1,"result":{},"Result":1}`,
		"\ufeff\x1b[0m[{\"id\":1,\"error\":{}},{\"id\":2,\"result\":1}]\nlog {a} {\"jsonrpc\":\"2.0\",\"method\":\"b\"}",
	} {
		f.Add([]byte(seed))
	}
}

// FuzzParseMessage checks that a lenient parser reads what we do, and that a message
// is the same after it has been written.
func FuzzParseMessage(f *testing.F) {
	addMessages(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := ParseMessage(text)
		if err != nil {
			return
		}
		var lenient struct{ Method string }
		if err := jsonv1.Unmarshal(m.JSON(), &lenient); err != nil || lenient.Method != m.Method {
			t.Errorf("we read the method %q, and a lenient parser %q, %v", m.Method, lenient.Method, err)
		}
		if again, err := ParseMessage(m.JSON()); err != nil || !bytes.Equal(again.JSON(), m.JSON()) {
			t.Errorf("%s became %s, %v", m.JSON(), again.JSON(), err)
		}
	})
}

// FuzzLines checks that each message in a server's output is passed on as exactly one line.
func FuzzLines(f *testing.F) {
	addMessages(f)
	f.Fuzz(func(t *testing.T, output []byte) {
		var passed bytes.Buffer
		lines := NewLines(bytes.NewReader(output), &passed)
		for c := (&child{lines: lines}); ; passed.Reset() {
			m, err := c.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil && (lines.Write(m) != nil || passed.String() != string(m.JSON())+"\n" || bytes.ContainsAny(m.JSON(), "\r\n")) {
				t.Errorf("%s was passed on as %q", m.JSON(), &passed)
			}
		}
	})
}

// FuzzEvents checks that events depend neither on how a stream is cut into reads, nor on its line ends.
func FuzzEvents(f *testing.F) {
	f.Add([]byte("\ufeffid: 1\r\nevent: a\rdata: b\ndata\n\n: c\nretry: 5\r\rdata: {}"))
	read := func(stream io.Reader) (all []event) {
		for e := range events(stream, maxMessageBytes) {
			all = append(all, e)
		}
		return all
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		plain := bytes.ReplaceAll(bytes.ReplaceAll(stream, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
		if got, want := read(iotest.OneByteReader(bytes.NewReader(stream))), read(bytes.NewReader(plain)); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
