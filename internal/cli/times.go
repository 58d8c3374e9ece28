package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

const day = 24 * time.Hour

// PastTime is a flag that takes a time, or how long ago.
type PastTime struct{ time.Time }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *PastTime) UnmarshalText(text []byte) (err error) {
	t.Time, err = parseTime(string(text), func(d time.Duration) time.Time { return time.Now().Add(-d) })
	return err
}

// FutureTime is a flag that takes a time, or how long from now.
type FutureTime struct{ time.Time }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *FutureTime) UnmarshalText(text []byte) (err error) {
	t.Time, err = parseTime(string(text), time.Now().Truncate(time.Second).Add)
	return err
}

// Expiry is a flag that takes a time, how long from now, or never.
type Expiry struct {
	// At is zero for never.
	At time.Time
	// After is the duration, if the flag gave one.
	After time.Duration
	Given bool
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (e *Expiry) UnmarshalText(text []byte) (err error) {
	*e = Expiry{Given: true}
	if string(text) != "never" {
		e.At, err = parseTime(string(text), func(d time.Duration) time.Time {
			e.After = d
			return time.Now().Truncate(time.Second).Add(d)
		})
	}
	return err
}

// parseTime reads a time, which is local unless it says otherwise, or a duration
// that fromNow turns into one.
func parseTime(text string, fromNow func(time.Duration) time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, terminal.MinuteLayout, time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return fromNow(d), nil
	}
	digits, inDays := strings.CutSuffix(text, "d")
	if days, err := strconv.ParseUint(digits, 10, 16); inDays && err == nil && days > 0 {
		return fromNow(time.Duration(days) * day), nil
	}
	return time.Time{}, fmt.Errorf("%s is neither a duration such as 90d or 12h, nor a time such as 2030-01-31 or 2030-01-31T09:00:00Z", card.Quote(text))
}
