package apiclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Retry says how long something is tried. Its zero value tries once.
type Retry struct {
	attempts int
	// within is the time from the first attempt by which every pause must end.
	within time.Duration
	// endless lifts both bounds.
	endless bool
	// stubborn also repeats what has failed for good.
	stubborn bool
	wake     <-chan struct{}
}

// How long each kind of caller tries.
var (
	// Interactive is for a person who waits. It takes about a second to give up on
	// a registry that is not running.
	Interactive = Retry{attempts: 3, within: 10 * time.Second}
	// Batch is for one step of a long job, which a restart or a rate limit should not end.
	Batch = Retry{attempts: 6, within: 10 * time.Minute}
	// Background tries until it succeeds or fails for good.
	Background = Retry{endless: true}
	// Forever tries until it succeeds, since someone may put right even a refusal.
	Forever = Retry{endless: true, stubborn: true}
)

// WakingOn returns a Retry that ends a pause early when the channel delivers.
func (r Retry) WakingOn(wake <-chan struct{}) Retry {
	r.wake = wake
	return r
}

const (
	// The pause after a failure doubles from the first of these to the second.
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
	// longestAskedPause keeps one Retry-After from silencing a host for hours.
	longestAskedPause = 5 * time.Minute
)

// Do calls attempt until it succeeds, fails for good, or the attempts, the time or the
// context run out. A [Permanent] error fails for good, as does an [*Error] that is not
// temporary. The error that Do returns always wraps that of the last attempt.
//
// A pause is as long as Retry-After asks, and otherwise grows. It has jitter, so that
// hosts do not all return at once after an outage.
func (r Retry) Do(ctx context.Context, attempt func() error) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: longestPause, Multiplier: 2, RandomizationFactor: 0.5}
	start := time.Now()
	for attempts := 1; ; attempts++ {
		began := time.Now()
		err := attempt()
		if err == nil || ctx.Err() != nil || !r.stubborn && isPermanent(err) {
			return err
		}
		if time.Since(began) > longestPause {
			pauses.Reset() // as after a stream that worked for a while
		}
		pause := pauses.NextBackOff()
		if refusal, ok := errors.AsType[*Error](err); ok && refusal.RetryAfter > 0 {
			pause = refusal.RetryAfter
		}
		if r.endless {
			pause = min(pause, longestAskedPause)
		} else if attempts >= r.attempts || pause > r.within-time.Since(start) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-r.wake:
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", err, context.Cause(ctx))
		}
	}
}

// Permanent marks an error as one that another attempt would not end. It keeps nil.
func Permanent(err error) error { return backoff.Permanent(err) }

func isPermanent(err error) bool {
	if _, marked := errors.AsType[*backoff.PermanentError](err); marked {
		return true
	}
	refusal, refused := errors.AsType[*Error](err)
	return refused && !refusal.Temporary()
}
