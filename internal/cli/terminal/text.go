package terminal

import (
	"time"
)

// MinuteLayout is how times are printed, so that they can be pasted back.
const MinuteLayout = "2006-01-02 15:04"

// NameWidth keeps one server's long name from pushing every row of a table off the screen.
const NameWidth = 40

// Timestamp writes a time to the minute, in the local zone.
func Timestamp(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Local().Format(MinuteLayout)
}

// Shorten cuts a text to a width. It is for overviews, never for what is being approved.
func Shorten(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}
