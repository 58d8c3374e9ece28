// Package ratelimit limits how often each of many callers may do something.
package ratelimit

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// maxKeys bounds memory. While that many callers are all being limited, new
// ones wait too.
const maxKeys = 50_000

// Limiter gives each key a burst of turns, and one more every interval.
type Limiter struct {
	Burst    int
	Interval time.Duration

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	swept   time.Time
}

// Take uses one of a key's turns. If it has none, Take says how long to wait.
func (l *Limiter) Take(key string, now time.Time) (wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket := l.buckets[key]
	if bucket == nil {
		if l.buckets == nil {
			l.buckets = map[string]*rate.Limiter{}
		}
		if now.Sub(l.swept) > max(l.Interval, time.Second) {
			maps.DeleteFunc(l.buckets, func(_ string, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(l.Burst) })
			l.swept = now
		}
		if len(l.buckets) >= maxKeys {
			return l.Interval
		}
		bucket = rate.NewLimiter(rate.Every(l.Interval), l.Burst)
		l.buckets[key] = bucket
	}
	if bucket.AllowN(now, 1) {
		return 0
	}
	return max(time.Duration((1-bucket.TokensAt(now))*float64(l.Interval)), time.Nanosecond)
}
