package mcpwire

import (
	"bytes"
	"io"
	"iter"
	"strconv"
	"time"
)

// event is one server-sent event.
type event struct {
	name, id string
	data     []byte
	retry    time.Duration
}

func (e event) isMessage() bool {
	return (e.name == "" || e.name == "message") && len(bytes.TrimSpace(e.data)) > 0
}

// events yields a stream's events until it ends, breaks, or has one that is too large.
func events(stream io.Reader) iter.Seq[event] {
	return func(yield func(event) bool) {
		var e event
		for lines := scanLines(stream); lines.Scan() && len(e.data) <= maxMessageBytes; {
			if len(lines.Bytes()) == 0 {
				if !yield(e) {
					return
				}
				e = event{}
				continue
			}
			field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
			value = bytes.TrimPrefix(value, []byte(" "))
			switch string(field) {
			case "event":
				e.name = string(value)
			case "id":
				e.id = string(value)
			case "retry":
				milliseconds, _ := strconv.Atoi(string(value)) // anything else is to be ignored
				e.retry = time.Duration(milliseconds) * time.Millisecond
			case "data":
				if e.data != nil {
					e.data = append(e.data, '\n')
				}
				e.data = append(e.data, value...)
			}
		}
	}
}
