package registry

import (
	"time"

	"github.com/carded-mcp/carded/internal/ratelimit"
)

// limits slow the callers whom no operator has vouched for. Each replica counts
// for itself.
type limits struct {
	// submissions is by token or client address, and allSubmissions over all addresses.
	submissions, allSubmissions *ratelimit.Limiter
	// publishers is by origin.
	publishers *ratelimit.Limiter
}

func newLimits() limits {
	return limits{
		submissions:    &ratelimit.Limiter{Burst: 10, Interval: 10 * time.Second},
		allSubmissions: &ratelimit.Limiter{Burst: 100, Interval: time.Second},
		publishers:     &ratelimit.Limiter{Burst: 20, Interval: 10 * time.Second},
	}
}

func (r *Registry) throttle(limiter *ratelimit.Limiter, key string) error {
	if wait := limiter.Take(key, r.now()); wait > 0 {
		return &Error{Kind: RateLimited, Message: "too many requests; wait and try again", RetryAfter: wait}
	}
	return nil
}

// throttlePublisher limits what a publisher's token makes the registry do.
func (r *Registry) throttlePublisher(actor Actor) error {
	if actor.Role != Publisher {
		return nil
	}
	return r.throttle(r.limits.publishers, actor.OriginID)
}

// throttleSubmission limits what a submitter makes the registry fetch. Anyone can
// get a publisher's token, so its holder counts as a stranger. A flood of
// strangers never locks out an organisation.
func (r *Registry) throttleSubmission(actor Actor, client string) error {
	switch {
	case actor.Role == Operator:
		return nil
	case actor.Org != "":
		return r.throttle(r.limits.submissions, actor.TokenID)
	}
	if err := r.throttle(r.limits.submissions, client); err != nil {
		return err
	}
	return r.throttle(r.limits.allSubmissions, "")
}
