package host

import (
	"errors"
	"net/http"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust/signed"
)

// The kinds of [Error]. Test for one with [errors.Is].
var (
	// ErrTokenRefused means that the token is missing, unknown, expired or revoked,
	// or may not ask for this organisation. Waiting does not help.
	ErrTokenRefused = errors.New("the registry refuses the token")
	// ErrOutage means that no usable answer came in time: the registry cannot be
	// reached, is failing or is overloaded, or the context ended first.
	ErrOutage = errors.New("the registry gives no answer")
	// ErrListRefused means that a list is not signed by a trusted key, has expired,
	// is older than the one in hand, or is for another organisation.
	ErrListRefused = errors.New("the registry's list cannot be trusted")
	// ErrBadRequest means that the registry's URL, the organisation's name, the
	// question or the report is at fault.
	ErrBadRequest = errors.New("the request cannot be answered")
)

// Error is the type of every error from a [Client], [OpenMirror] or a [Mirror].
type Error struct {
	// Kind is [ErrTokenRefused], [ErrOutage], [ErrListRefused] or [ErrBadRequest].
	Kind error
	// Status is the HTTP status of the registry's refusal, or zero if there was none.
	Status int
	// Err is the cause. Its text never repeats the token or a question.
	Err error
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the kind and the cause.
func (e *Error) Unwrap() []error { return []error{e.Kind, e.Err} }

// classify makes a cause an [*Error]. It keeps nil.
func classify(cause error) error {
	if cause == nil {
		return nil
	}
	failure := &Error{Kind: ErrOutage, Err: cause}
	refusal, refused := errors.AsType[*apiclient.Error](cause)
	if refused {
		failure.Status = refusal.Status
	}
	switch {
	case refused && (refusal.BadToken || refusal.Status == http.StatusForbidden):
		failure.Kind = ErrTokenRefused
	case isListRefusal(cause):
		failure.Kind = ErrListRefused
	case refused && !refusal.Temporary(), errors.Is(cause, apiclient.ErrBadURL), errors.Is(cause, apiclient.ErrBadBody):
		failure.Kind = ErrBadRequest
	}
	return failure
}

// kindOf returns nil for no error.
func kindOf(err error) error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Kind
	}
	return nil
}

func isListRefusal(err error) bool {
	return errors.Is(err, signed.ErrForged) || errors.Is(err, signed.ErrForeign) || errors.Is(err, signed.ErrExpired) || errors.Is(err, signed.ErrOlder)
}
