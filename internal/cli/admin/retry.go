package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/carded-mcp/carded/internal/apiclient"
)

const (
	attempts       = 6
	firstRetry     = 250 * time.Millisecond
	maxRetryingFor = 10 * time.Minute
)

// retry repeats a request that failed in a way that may pass.
func retry[T any](ctx context.Context, request func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstRetry, 2
	return backoff.Retry(ctx, func() (T, error) {
		result, err := request()
		switch refusal, refused := errors.AsType[*apiclient.Error](err); {
		case !refused:
		case refusal.RetryAfter > 0:
			err = fmt.Errorf("%w (%w)", err, &backoff.RetryAfterError{Duration: refusal.RetryAfter})
		case refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests:
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(attempts), backoff.WithMaxElapsedTime(maxRetryingFor))
}
