package guard

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

const (
	// registryPatience is the longest that a host waits for the registry to hear or answer us.
	registryPatience = 2 * time.Second
	// attemptPatience bounds one attempt to reach the registry.
	attemptPatience = time.Minute
	// maxQueuedBytes bounds the reports that wait for the registry.
	maxQueuedBytes = 32 << 20
)

// reporter tells the user and the registry of what is not approved, once for each
// thing. It works in the background, and nothing that it hears can allow anything.
type reporter struct {
	client  *host.Client
	locator trust.Locator
	log     *slog.Logger

	ctx  context.Context
	stop context.CancelFunc
	// ask puts a refused server before the admins, and asked is closed after the first try.
	ask   func()
	asked chan struct{}

	mu          sync.Mutex
	noted       map[[sha256.Size]byte]bool
	queue       []queued
	queuedBytes int
	answer      trust.Decision
	closed      bool
	sending     sync.WaitGroup
}

func newReporter(ctx context.Context, g Guard, locator trust.Locator) *reporter {
	r := &reporter{client: g.Mirror.Client(), locator: locator, log: g.logger(), asked: make(chan struct{}), noted: map[[sha256.Size]byte]bool{}}
	r.ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.ask = sync.OnceFunc(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !r.closed {
			r.sending.Go(r.decide)
		}
	})
	return r
}

// decide asks the registry about the server, and keeps a refusal.
func (r *reporter) decide() {
	tried := sync.OnceFunc(func() { close(r.asked) })
	r.deliver(func(ctx context.Context) error {
		defer tried()
		answer, err := r.client.Decide(ctx, r.locator)
		if err == nil && answer.Enforced() != trust.Allow {
			if !answer.Has(trust.ReasonRevoked) {
				r.log.Warn("the registry's admins can see that the server is wanted", "reason", reasons(answer))
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.answer = answer
		}
		return err
	})
}

// explain returns the registry's refusal in place of a mirror's where that says
// more: a mirror knows nothing of servers that were never approved.
func (r *reporter) explain(refusal trust.Decision) trust.Decision {
	r.ask()
	if !refusal.Has(trust.ReasonUnknown) {
		return refusal
	}
	select {
	case <-r.asked:
	case <-time.After(registryPatience):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answer.Verdict == "" {
		return refusal
	}
	return r.answer
}

// report queues a report for the registry, and returns false if there is no room for it.
func (r *reporter) report(report trust.HostReport, size int) bool {
	report.URL, report.Package = r.locator.Endpoint, r.locator.Package
	if r.locator.Command != "" {
		report.Command, _ = launch.ParseCommand(r.locator.Command) // the registry refuses a report without one
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.queuedBytes+size > maxQueuedBytes {
		return false
	}
	r.queue, r.queuedBytes = append(r.queue, queued{report, size}), r.queuedBytes+size
	if len(r.queue) == 1 {
		r.sending.Go(r.drain)
	}
	return true
}

// queued is a report that waits, or that is being sent if it is the first.
type queued struct {
	report trust.HostReport
	size   int
}

// drain sends the queue, one report at a time, until it is empty.
func (r *reporter) drain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 {
		next := r.queue[0]
		r.mu.Unlock()
		r.deliver(func(ctx context.Context) error {
			_, err := r.client.Report(ctx, next.report)
			return err
		})
		r.mu.Lock()
		r.queue, r.queuedBytes = slices.Delete(r.queue, 0, 1), r.queuedBytes-next.size
	}
}

// deliver tries until the registry takes a request or turns it down for good.
func (r *reporter) deliver(send func(context.Context) error) {
	attempt := func() error {
		ctx, cancel := context.WithTimeout(r.ctx, attemptPatience)
		defer cancel()
		return send(ctx)
	}
	if err := apiclient.Background.Do(r.ctx, attempt); err != nil {
		r.log.Warn("the registry could not be told", "error", err)
	}
}

// close gives what is under way a moment to arrive.
func (r *reporter) close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	defer r.stop()
	defer time.AfterFunc(registryPatience, r.stop).Stop()
	r.sending.Wait()
}

// reporter returns the session's reporter on a target. Once the session has closed its
// reporters, it returns one that sends nothing.
func (s *session) reporter(t target) *reporter {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.reporters[t.locator]
	if r != nil {
		return r
	}
	r = newReporter(s.ctx, s.guard, t.locator)
	if s.reporters == nil {
		r.close()
	} else {
		s.reporters[t.locator] = r
	}
	return r
}

func (s *session) closeReporters() {
	s.mu.Lock()
	reporters := s.reporters
	s.reporters = nil
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, r := range reporters {
		closing.Go(r.close)
	}
	closing.Wait()
}
