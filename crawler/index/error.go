package index

import (
	"errors"
	"fmt"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// The problems that reading an index can have, besides [card.ProblemTooLarge],
// [card.ProblemInvalidJSON] and those of [fetch.Code].
const (
	ProblemNoIndex       = "no_index"
	ProblemNoSuchPackage = "no_such_package"
	ProblemNoSuchVersion = "no_such_version"

	ProblemUnavailable       = "index_unavailable"
	ProblemRateLimited       = "rate_limited"
	ProblemRefused           = "index_refused"
	ProblemDependencyUnknown = "dependency_unknown"

	ProblemBadDocument    = "bad_package_document"
	ProblemBadArchive     = "bad_archive"
	ProblemDigestMismatch = "digest_mismatch"
)

// An Error is why an index could not be read. Its message is safe to show, and holds no
// credential and no URL. It wraps its [card.Problem].
type Error struct {
	Problem card.Problem
	// RetryAfter is the pause that the index asked for, if it did.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Problem.Message }

func (e *Error) Unwrap() error { return &e.Problem }

// Missing reports whether the index answered that it has no such package or version.
// No other error says anything about what the index has.
func (e *Error) Missing() bool {
	return e.Problem.Code == ProblemNoSuchPackage || e.Problem.Code == ProblemNoSuchVersion
}

// ErrorOf returns the Error in the chain of err, or makes one. err must not be nil.
func ErrorOf(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	failed := fetch.ErrorOf(err)
	return problemf(string(failed.Code), "%s", failed.Message)
}

func problemf(code, format string, args ...any) *Error {
	return &Error{Problem: card.Problem{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// malformed returns the problem for what a parser refused, unless the fault was that of
// the stream beneath it. It drops the parser's words, which may quote the input.
func malformed(err error, code, format string, args ...any) *Error {
	_, named := errors.AsType[*Error](err)
	_, unread := errors.AsType[*fetch.Error](err)
	if named || unread {
		return ErrorOf(err)
	}
	return problemf(code, format, args...)
}
