package cli

import (
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{
		"90d":                  now.Add(90 * day),
		"1h30m":                now.Add(90 * time.Minute),
		"2031-02-03":           time.Date(2031, 2, 3, 0, 0, 0, 0, time.Local),
		"2031-02-03 04:05":     time.Date(2031, 2, 3, 4, 5, 0, 0, time.Local),
		"2031-02-03T04:05:06Z": time.Date(2031, 2, 3, 4, 5, 6, 0, time.UTC),
		"":                     {},
		"90":                   {},
		"0d":                   {},
		"-1h":                  {},
		"9999999d":             {},
		"0001-01-01T00:00:00Z": {},
	} {
		if got, err := parseTime(text, now.Add); !got.Equal(want) || (err != nil) != want.IsZero() {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}
