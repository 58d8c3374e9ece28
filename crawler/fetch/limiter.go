package fetch

import (
	"context"
	"sync"
)

const (
	// maxRequestsPerHost is how many requests may be in flight to one host and
	// port. It is fewer than a browser makes, so a small site never feels us.
	maxRequestsPerHost = 4

	// maxStreamsPerHost is how many of those may be standing event streams. An
	// MCP session holds one open while it POSTs, so each needs a second slot.
	maxStreamsPerHost = maxRequestsPerHost / 2
)

// A limiter hands out a fixed number of slots per host. It remembers a host only
// while someone holds or awaits one of its slots.
type limiter struct {
	size int

	mu    sync.Mutex
	hosts map[string]*slots
}

type slots struct {
	held  chan struct{}
	users int // holders and waiters; guarded by limiter.mu
}

func newLimiter(size int) *limiter {
	return &limiter{size: size, hosts: make(map[string]*slots)}
}

// acquire waits for one of the host's slots, or until ctx ends. The caller must
// call release exactly once.
func (l *limiter) acquire(ctx context.Context, host string) (release func(), err error) {
	s := l.join(host)
	select {
	case s.held <- struct{}{}:
		return func() {
			<-s.held
			l.leave(host, s)
		}, nil
	case <-ctx.Done():
		l.leave(host, s)
		return nil, ctx.Err()
	}
}

func (l *limiter) join(host string) *slots {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.hosts[host]
	if s == nil {
		s = &slots{held: make(chan struct{}, l.size)}
		l.hosts[host] = s
	}
	s.users++
	return s
}

func (l *limiter) leave(host string, s *slots) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.users--
	if s.users == 0 {
		delete(l.hosts, host)
	}
}
