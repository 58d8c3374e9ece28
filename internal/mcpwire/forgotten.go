package mcpwire

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

var (
	// ErrSessionGone ends a connection to a remote server that may well take another.
	ErrSessionGone = errors.New("the server ended the session")
	// ErrNeverRan fails a call that the server turned away for its session alone, as after
	// a restart, so that it is safe to send on a new connection. It comes from Write or
	// from [Message.Err]. The old connection ends once its other calls have their answers.
	ErrNeverRan = fmt.Errorf("%w before it ran the call", ErrSessionGone)
)

// unknownSession matches what the SDKs and their examples say of a session that they do not have.
var unknownSession = regexp.MustCompile(`(?i)session[ _-]?id|session not found|(unknown|invalid|no valid|no active) session|server not initialized`)

// transportCodes are the JSON-RPC codes with which the SDKs' transports turn a request away.
var transportCodes = []int64{-32000, -32001, -32600}

// saysSessionUnknown reports whether the answer to a request in a session means that the
// server has no such session. The protocol says 404, and many TypeScript servers say 400.
// An error that may come from the call's own handler never counts, since that call did run.
func saysSessionUnknown(status int, body []byte, request Message) bool {
	if status != http.StatusNotFound && status != http.StatusBadRequest {
		return false
	}
	if answer, err := ParseMessage(body); err == nil && request.isAnsweredBy(answer) {
		return slices.Contains(transportCodes, readError(answer.Error).Code) && unknownSession.Match(body)
	}
	return status == http.StatusNotFound || unknownSession.Match(body)
}

func (c *httpConn) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgotten = true
	c.endIfForgotten()
}

// endIfForgotten waits for the running calls, so that each learns whether it ran. The
// caller holds the lock.
func (c *httpConn) endIfForgotten() {
	if c.forgotten && c.running == 0 {
		c.end(ErrSessionGone)
	}
}
