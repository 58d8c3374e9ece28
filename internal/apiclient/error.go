package apiclient

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/retryafter"
)

// Error is a registry's refusal, read from its problem document.
type Error struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Errors []struct {
		Location string `json:"location"`
		Message  string `json:"message"`
		// Value is what was refused. For a policy it is the mistake, with its line and column.
		Value jsontext.Value `json:"value"`
	} `json:"errors"`
	// RetryAfter is the pause that the registry asked for, if any.
	RetryAfter time.Duration `json:"-"`
	// BadToken says that the token is missing, unknown, expired or revoked. The status
	// is then 401, or 429 once too many such requests have come from one address.
	BadToken bool `json:"-"`
}

func (e *Error) Error() string {
	parts := []string{cmp.Or(e.Detail, fmt.Sprintf("the registry answered %d %s", e.Status, http.StatusText(e.Status)))}
	for _, detail := range e.Errors {
		if !strings.Contains(e.Detail, detail.Message) {
			parts = append(parts, strings.TrimSpace(detail.Location+" "+detail.Message))
		}
	}
	return strings.Join(parts, "; ")
}

// Temporary reports whether the same request may succeed later.
func (e *Error) Temporary() bool {
	return !e.BadToken && (e.Status >= http.StatusInternalServerError || e.Status == http.StatusTooManyRequests || e.RetryAfter > 0)
}

// HasStatus reports whether an error is a refusal with one of the statuses.
func HasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, refusal.Status)
}

const maxProblemBytes = 64 << 10

func readRefusal(resp *http.Response) *Error {
	refusal := new(Error)
	_ = json.UnmarshalRead(io.LimitReader(resp.Body, maxProblemBytes), refusal) // a proxy's page still has a status
	refusal.Status, refusal.RetryAfter = resp.StatusCode, retryafter.Pause(resp.Header)
	refusal.BadToken = resp.StatusCode == http.StatusUnauthorized ||
		resp.StatusCode == http.StatusTooManyRequests && resp.Header.Get("WWW-Authenticate") != ""
	return refusal
}
