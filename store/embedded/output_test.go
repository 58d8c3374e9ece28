//go:build linux || darwin

package embedded

import (
	"log/slog"
	"testing"
)

func TestTheEndOfASessionIsNoWarning(t *testing.T) {
	for line, want := range map[string]slog.Level{
		"FATAL:  connection to client lost":                           slog.LevelDebug,
		"FATAL:  terminating connection due to administrator command": slog.LevelDebug,
		"FATAL:  could not write to file":                             slog.LevelWarn,
	} {
		if got := levelOf(line); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
