package fetch

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
)

// A Code names why a request failed. Codes are stable, for storing and matching.
type Code string

// The reasons for a failure.
const (
	CodeAddressBlocked   Code = "address_blocked"    // the host lies outside the allowed networks
	CodeInsecureURL      Code = "insecure_url"       // plain HTTP to a host other than loopback
	CodeDNSFailed        Code = "dns_failed"         // the name did not resolve
	CodeConnectFailed    Code = "connect_failed"     // no connection to the host, or no tunnel from the proxy
	CodeTLSFailed        Code = "tls_failed"         // a failed handshake or an unacceptable certificate
	CodeTimeout          Code = "timeout"            // our deadline or the caller's passed
	CodeTooLarge         Code = "too_large"          // the body or the headers passed their limit
	CodeTooManyRedirects Code = "too_many_redirects" // a redirect loop, or a chain that long
	CodeBadURL           Code = "bad_url"            // not an absolute HTTP URL, or one with credentials
	CodeFetchFailed      Code = "fetch_failed"       // anything else, cancellation included
)

// An Error is a request that got no usable response.
type Error struct {
	Code Code

	// Message names the cause and is safe to show to whoever supplied the URL.
	// It holds no resolved address, no part of a URL but its host and port,
	// and nothing else that a server wrote.
	Message string

	// Err is the underlying error, if any. Its text makes no such promise.
	Err error
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Unwrap returns the underlying error.
func (e *Error) Unwrap() error { return e.Err }

// Timeout reports whether a deadline passed, for the sake of [net.Error].
func (e *Error) Timeout() bool { return e.Code == CodeTimeout }

// ErrorOf returns the Error in the chain of err, without the wrappers that may
// quote a URL. If there is none it makes one. err must not be nil.
func ErrorOf(err error) *Error { return classify("the server", err) }

// classify returns the Error for a failed exchange with peer. It writes its own
// messages because those of net and net/http quote addresses and server output.
func classify(peer string, err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(peer, e.Limit)
	}
	switch {
	case isTimeout(err):
		return &Error{CodeTimeout, peer + " took too long to answer", err}
	case errors.Is(err, context.Canceled):
		return &Error{CodeFetchFailed, "the request to " + peer + " was cancelled", err}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return &Error{CodeFetchFailed, peer + " closed the connection before it had answered in full", err}
	case isHeaderOverflow(err):
		return &Error{CodeTooLarge, peer + " sent more than " + strconv.Itoa(maxHeaderBytes) + " bytes of headers", err}
	default:
		return &Error{CodeFetchFailed, "the exchange with " + peer + " broke off or was not valid HTTP", err}
	}
}

func tooLarge(peer string, limit int64) *Error {
	return &Error{Code: CodeTooLarge, Message: "the answer from " + peer + " is larger than " + strconv.FormatInt(limit, 10) + " bytes"}
}

func blocked(host string) *Error {
	return &Error{Code: CodeAddressBlocked, Message: host + " is outside the networks that may be crawled"}
}

func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return (ok && e.Timeout()) || errors.Is(err, context.DeadlineExceeded)
}

// isHeaderOverflow goes by text, as net/http exports neither its HTTP/1 nor its
// HTTP/2 error. A miss costs only the more precise code.
func isHeaderOverflow(err error) bool {
	text := err.Error()
	return strings.Contains(text, "response headers exceeded") || strings.Contains(text, "header list larger")
}
