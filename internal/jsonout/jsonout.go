// Package jsonout writes JSON as the registry stores and sends it. A few answers are
// appended by hand, for speed.
package jsonout

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// String appends prefix as it is, and then text as a JSON string.
func String(out []byte, prefix, text string) []byte {
	out, _ = jsontext.AppendQuote(append(out, prefix...), text) // its only error is invalid UTF-8, which it replaces
	return out
}

// Options give equal values equal bytes, and let others' text through even where
// it is not valid UTF-8.
var Options = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// Marshal encodes a value with [Options].
func Marshal[T any](value T) ([]byte, error) { return json.Marshal(value, Options) }
