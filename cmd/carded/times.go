package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
)

const (
	day = 24 * time.Hour
	// minuteLayout is how times are printed, so that they can be pasted back.
	minuteLayout = "2006-01-02 15:04"
)

// pastTime is a flag that takes a time, or how long ago.
type pastTime struct{ time.Time }

func (t *pastTime) UnmarshalText(text []byte) (err error) {
	t.Time, err = parseTime(string(text), func(d time.Duration) time.Time { return time.Now().Add(-d) })
	return err
}

// query returns the time as the API takes it, or "" if there is none.
func (t pastTime) query() string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// expiry is a flag that takes a time, how long from now, or never.
type expiry struct {
	// at is zero for never.
	at    time.Time
	given bool
}

func (e *expiry) UnmarshalText(text []byte) (err error) {
	if *e = (expiry{given: true}); string(text) != "never" {
		e.at, err = parseTime(string(text), time.Now().Truncate(time.Second).Add)
	}
	return err
}

// parseTime reads a time, which is local unless it says otherwise, or a duration
// that fromNow turns into one.
func parseTime(text string, fromNow func(time.Duration) time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, minuteLayout, time.DateOnly} {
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
