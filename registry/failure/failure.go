// Package failure holds the errors that the registry's parts show to their callers.
package failure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/carded-mcp/carded/internal/ratelimit"
	"github.com/carded-mcp/carded/store"
)

// Kind says whose fault an error is, and whether trying again can help.
type Kind int

// The kinds of error.
const (
	Internal Kind = iota
	Invalid
	Unauthenticated
	Forbidden
	NotFound
	Conflict
	RateLimited
	Unavailable
)

var statuses = map[Kind]int{
	Internal: http.StatusInternalServerError, Invalid: http.StatusBadRequest, Unauthenticated: http.StatusUnauthorized,
	Forbidden: http.StatusForbidden, NotFound: http.StatusNotFound, Conflict: http.StatusConflict,
	RateLimited: http.StatusTooManyRequests, Unavailable: http.StatusServiceUnavailable,
}

// HTTPStatus returns the status with which the API and the pages answer.
func (k Kind) HTTPStatus() int { return statuses[k] }

// Error is a failure whose message may be shown to the caller.
type Error struct {
	Kind    Kind
	Message string
	// RetryAfter is set for RateLimited.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// New returns an [Error] with a formatted message.
func New(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// BadInput makes an error the caller's fault, and shows its text.
func BadInput(err error) error { return &Error{Kind: Invalid, Message: err.Error()} }

// Explain returns what the caller may be told about any error.
func Explain(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if store.IsFull(err) {
		return &Error{Kind: Unavailable, Message: "the database's disk is full, so nothing can be stored"}
	}
	if store.IsUnavailable(err) {
		return &Error{Kind: Unavailable, Message: "the database is unavailable"}
	}
	if errors.Is(err, context.Canceled) {
		return &Error{Kind: Unavailable, Message: "the request was cut short"}
	}
	return &Error{Kind: Internal, Message: "something went wrong; the registry's log has the cause"}
}

// Missing turns the store's "not found" into [NoSuch].
func Missing(err error, what string) error {
	if errors.Is(err, store.ErrNotFound) {
		return NoSuch(what)
	}
	return err
}

// NoSuch says that a thing does not exist. It is also the answer about one that
// the caller may not see.
func NoSuch(what string) error { return New(NotFound, "there is no such %s", what) }

// maxTextBytes is room for a paragraph and a link.
const maxTextBytes = 2000

// CheckText checks a line or two that a person wrote.
func CheckText(field, text string, required bool) error {
	switch {
	case required && strings.TrimSpace(text) == "":
		return New(Invalid, "%s must not be empty", field)
	case len(text) > maxTextBytes:
		return New(Invalid, "%s must be at most %d bytes", field, maxTextBytes)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return New(Invalid, "%s must be UTF-8 text without NUL", field)
	}
	return nil
}

// maxNameBytes is room for an email address.
const maxNameBytes = 254

// CheckName checks what something or someone is called.
func CheckName(field, name string, required bool) error {
	if len(name) > maxNameBytes {
		return New(Invalid, "%s must be at most %d bytes", field, maxNameBytes)
	}
	return CheckText(field, name, required)
}

// Throttle takes one request from a limiter, and fails if there is none left.
func Throttle(limiter *ratelimit.Limiter, key string, now time.Time) error {
	if wait := limiter.Take(key, now); wait > 0 {
		return &Error{Kind: RateLimited, Message: "too many requests; wait and try again", RetryAfter: wait}
	}
	return nil
}

// CheckWhy checks an act's private note and its public reason. If it must say why, either will do.
func CheckWhy(note, reason string, required bool) error {
	if required && strings.TrimSpace(note+reason) == "" {
		return New(Invalid, "note must not be empty unless there is a reason")
	}
	return cmp.Or(CheckText("note", note, false), CheckText("reason", reason, false))
}
