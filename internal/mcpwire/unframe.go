package mcpwire

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/carded-mcp/carded/internal/rawjson"
)

const (
	// maxPerFrame bounds the objects that are looked at in one line, event or body.
	maxPerFrame = 1000
	// maxFalseStarts bounds the braces in one that turn out to open no object.
	maxFalseStarts = 16
)

// arrival is what one Read returns.
type arrival struct {
	message Message
	err     error
	// afterText means that words came before it, so that it may be a log's quotation.
	afterText bool
}

// padding matches what may stand before a message without being words: white space, a
// byte order mark, a terminal's escape sequences, and the punctuation of a batch.
var padding = regexp.MustCompile(`^(?:\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00-\x20\x{feff}\[\],])*$`)

// unframe finds the messages in one line, event or body from a server. That is one message
// as a rule, but may be a batch, or have a program's other output around it. The
// messages take over the text's memory.
func unframe(text []byte) []arrival {
	whole, isMessage := readObject(text)
	if isMessage && whole.err == nil {
		whole.message.memory = text
		return []arrival{whole}
	}
	var found []arrival
	rest, afterText := text, false
	for objects, falseStarts := 0, 0; objects < maxPerFrame && falseStarts < maxFalseStarts; objects++ {
		start := bytes.IndexByte(rest, '{')
		if start < 0 {
			break
		}
		afterText = afterText || !padding.Match(rest[:start])
		object := rawjson.First(rest[start:])
		if object == nil {
			if isMessage && start == 0 && objects == 0 {
				break // a broken message, whose insides are no messages of their own
			}
			falseStarts++
			rest, afterText = rest[start+1:], true
			continue
		}
		if a, ok := readObject(object); ok {
			a.afterText = afterText
			found = append(found, a)
		}
		rest = rest[start+len(object):]
	}
	if found == nil && isMessage {
		return []arrival{whole}
	}
	return found
}

// readObject tells a message, even a malformed one, from other JSON such as a log's.
func readObject(text []byte) (a arrival, isMessage bool) {
	a.message, a.err = ParseMessage(text)
	if a.err == nil {
		// Some servers leave out "jsonrpc", but a log line has members of its own.
		bare := a.message.Unknown == nil && (a.message.ID != nil || strings.HasPrefix(a.message.Method, "notifications/"))
		return a, bare || rawjson.Find(text, "jsonrpc") != nil
	}
	id := a.responseID()
	isResponse := id != nil && *id != nil && bytes.Contains(text, []byte(`"result"`))
	return a, isResponse || bytes.HasPrefix(text, []byte{'{'}) && bytes.Contains(text, []byte(`"jsonrpc"`))
}
