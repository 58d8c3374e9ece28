package mcpwire

import (
	"bytes"
	"io"
	"iter"
	"slices"
	"strconv"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/carded-mcp/carded/internal/rawjson"
)

var byteOrderMark = []byte("\ufeff")

// event is one server-sent event.
type event struct {
	name, id string
	data     []byte
	retry    time.Duration
}

func (e event) isMessage() bool {
	return (e.name == "" || e.name == "message") && len(bytes.TrimSpace(e.data)) > 0
}

// events yields a stream's events, and at last an error if the stream broke or one was
// larger than the limit. A line ends with CR, LF or both.
func events(stream io.Reader, limit int) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		var e event
		lines := scanLines(stream, limit, indexLineEnd)
		for first, afterCR := true, false; lines.Scan(); first = false {
			line := lines.Bytes()
			if first {
				line = bytes.TrimPrefix(line, byteOrderMark)
			}
			endsCRLF := afterCR && string(line) == "\n"
			afterCR = bytes.HasSuffix(line, []byte{'\r'})
			line = bytes.TrimRight(line, "\r\n")
			switch {
			case endsCRLF:
			case len(e.data)+len(line) > limit:
				yield(event{}, tooLarge(limit))
				return
			case len(line) > 0:
				e.add(line)
			case yield(e, nil):
				e = event{}
			default:
				return
			}
		}
		if err := scanError(lines, limit); err != nil {
			yield(event{}, err)
		} else if rawjson.First(e.data) != nil {
			yield(e, nil) // some servers leave out the last blank line
		}
	}
}

// indexLineEnd searches a block at a time, so that short lines in a large buffer stay cheap.
func indexLineEnd(data []byte) int {
	const blockBytes = 512
	offset := 0
	for block := range slices.Chunk(data, blockBytes) {
		lf := bytes.IndexByte(block, '\n')
		if cr := bytes.IndexByte(block, '\r'); cr >= 0 && (lf < 0 || cr < lf) {
			return offset + cr
		} else if lf >= 0 {
			return offset + lf
		}
		offset += len(block)
	}
	return -1
}

func (e *event) add(line []byte) {
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "event":
		e.name = string(value)
	case "id":
		if httpguts.ValidHeaderFieldValue(string(value)) { // it has to go back in one
			e.id = string(value)
		}
	case "retry":
		milliseconds, _ := strconv.ParseUint(string(value), 10, 32) // anything else is to be ignored
		e.retry = time.Duration(milliseconds) * time.Millisecond
	case "data":
		if len(e.data) == 0 {
			e.data = cloneText(value)
		} else {
			e.data = append(append(e.data, '\n'), value...)
		}
	}
}
