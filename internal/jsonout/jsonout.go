// Package jsonout serves the few answers whose JSON is appended by hand, for speed.
package jsonout

import "github.com/go-json-experiment/json/jsontext"

// String appends prefix as it is, and then text as a JSON string.
func String(out []byte, prefix, text string) []byte {
	out, _ = jsontext.AppendQuote(append(out, prefix...), text) // its only error is invalid UTF-8, which it replaces
	return out
}
