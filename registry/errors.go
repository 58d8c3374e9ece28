package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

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

// Error is a refusal whose message may be shown to the caller.
type Error struct {
	Kind    Kind
	Message string
	// RetryAfter is set for RateLimited.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

func errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func invalid(err error) error { return &Error{Kind: Invalid, Message: err.Error()} }

// Explain returns what the caller may be told about any error of a use case.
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

// missing turns the store's "not found" into a refusal about a kind of thing.
func missing(err error, what string) error {
	if errors.Is(err, store.ErrNotFound) {
		return noSuch(what)
	}
	return err
}

// noSuch is also the answer about what the caller may not see.
func noSuch(what string) error { return errorf(NotFound, "there is no such %s", what) }

// maxNoteBytes is room for a paragraph and a link.
const maxNoteBytes = 2000

// checkNote checks a line or two that a person wrote.
func checkNote(field, text string, required bool) error {
	switch {
	case required && strings.TrimSpace(text) == "":
		return errorf(Invalid, "%s must not be empty", field)
	case len(text) > maxNoteBytes:
		return errorf(Invalid, "%s must be at most %d bytes", field, maxNoteBytes)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return errorf(Invalid, "%s must be UTF-8 text without NUL", field)
	}
	return nil
}
