package mcpwire

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/carded-mcp/carded/card"
)

// StatusError is an HTTP answer that was no success.
type StatusError struct {
	Response *http.Response // without its body
	// Challenge is set if the answer asks for sign-in.
	Challenge *card.Challenge
	// refusal is the JSON-RPC error in the body, if there is one.
	refusal jsontext.Value
}

// Unwrap returns the server's own error as a [*jsonrpc.Error], if it sent one.
func (e *StatusError) Unwrap() error {
	if e.refusal == nil {
		return nil
	}
	return readError(e.refusal)
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Response.StatusCode, http.StatusText(e.Response.StatusCode))
}

// IsRefusal reports whether the server understood a request and said no, so that
// asking again would not help. An outage and a request for sign-in are no refusals.
func IsRefusal(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok {
		code := status.Response.StatusCode
		return status.Challenge == nil && code < http.StatusInternalServerError &&
			code != http.StatusTooManyRequests && code != http.StatusRequestTimeout
	}
	_, refused := errors.AsType[*jsonrpc.Error](err)
	return refused
}

// challengeIn returns the request for sign-in that an error stands for, if any.
func challengeIn(err error) *card.Challenge {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Challenge
	}
	return nil
}

// challengeOf reads a 401, or the 403 with which OAuth asks for more scopes.
func challengeOf(resp *http.Response) *card.Challenge {
	challenges, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate")) // a 401 is a challenge even so
	unauthorized := resp.StatusCode == http.StatusUnauthorized
	for _, c := range challenges {
		if c.Scheme == "bearer" && (unauthorized || resp.StatusCode == http.StatusForbidden) {
			return &card.Challenge{Scheme: c.Scheme, Scope: c.Params["scope"], ResourceMetadata: c.Params["resource_metadata"]}
		}
	}
	switch {
	case !unauthorized:
		return nil
	case len(challenges) > 0:
		return &card.Challenge{Scheme: challenges[0].Scheme}
	}
	return &card.Challenge{}
}
