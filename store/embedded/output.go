//go:build linux || darwin

package embedded

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
)

// tailLines is enough for a fatal error with its detail, hint and lead-up.
const tailLines = 8

// Each line starts with its severity, and none quotes the statement that failed.
var logArgs = []string{
	"--log_destination=stderr",
	"--logging_collector=off",
	"--log_line_prefix=",
	"--log_min_error_statement=panic",
}

// An output passes the lines that a program writes to our log, and remembers
// the last few. It is not safe for concurrent use.
type output struct {
	log     *slog.Logger
	partial []byte
	last    []string
}

func (o *output) Write(p []byte) (int, error) {
	o.partial = append(o.partial, p...)
	for {
		line, rest, complete := bytes.Cut(o.partial, []byte("\n"))
		if !complete {
			return len(p), nil
		}
		o.record(string(line))
		o.partial = rest
	}
}

func (o *output) record(line string) {
	o.log.Log(context.Background(), levelOf(line), line)
	o.last = append(o.last, line)
	o.last = o.last[max(0, len(o.last)-tailLines):]
}

// tail returns the last lines, each indented on a new line, to end an error.
func (o *output) tail() string {
	var b strings.Builder
	for _, line := range o.last {
		b.WriteString("\n\t" + line)
	}
	return b.String()
}

// levelOf counts two things as routine: the sessions that a shutdown or their own client
// ends, and ERROR, which concerns one statement and is told to the client that sent it.
func levelOf(line string) slog.Level {
	if strings.HasSuffix(line, "due to administrator command") || strings.HasSuffix(line, "connection to client lost") {
		return slog.LevelDebug
	}
	switch severity, _, _ := strings.Cut(line, ":"); severity {
	case "PANIC":
		return slog.LevelError
	case "FATAL", "WARNING":
		return slog.LevelWarn
	default:
		return slog.LevelDebug
	}
}
