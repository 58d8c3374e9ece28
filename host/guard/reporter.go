package guard

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/carded-mcp/carded/card"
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
	// maxNoted bounds the memory and the reports that a server can cost us.
	maxNoted = 10_000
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

	mu      sync.Mutex
	noted   map[trust.Definition]bool
	answer  trust.Decision
	closed  bool
	sending sync.WaitGroup
}

func newReporter(ctx context.Context, g Guard, locator trust.Locator) *reporter {
	r := &reporter{client: g.Mirror.Client(), locator: locator, log: g.logger(), asked: make(chan struct{}), noted: map[trust.Definition]bool{}}
	r.ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	tried := sync.OnceFunc(func() { close(r.asked) })
	r.ask = sync.OnceFunc(func() {
		r.deliver(func(ctx context.Context) error {
			defer tried()
			answer, err := r.client.Decide(ctx, locator)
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
	})
	return r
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

// noteEntries logs and reports the definitions that are not approved.
func (r *reporter) noteEntries(list *list, definitions []definition, permit host.Permit) {
	var (
		names  []string
		report trust.HostReport
	)
	entries := report.List(list.Kind)
	for _, d := range definitions {
		switch {
		case permit.Enforced().AllowsFacts(d.Fact) || !r.isNew(d.Fact):
		case d.Kind == "":
			r.log.Warn(hid(permit)+" a malformed or ambiguous definition", "kind", list.Kind, "name", card.Quote(d.Key))
		default:
			names, *entries = append(names, card.Quote(d.Key)), append(*entries, []byte(d.raw))
		}
	}
	if len(names) > 0 {
		r.log.Warn(hid(permit)+" what is not approved in this form", "kind", list.Kind, "names", strings.Join(names, ", "))
		r.report(report)
	}
}

func (r *reporter) noteInstructions(fact card.Fact, text string, permit host.Permit) {
	if r.isNew(fact) {
		r.log.Warn(hid(permit) + " the server's instructions, which are not approved in this form")
		r.report(trust.HostReport{Instructions: text})
	}
}

// hid is the verb for what the guard did with something unapproved.
func hid(permit host.Permit) string {
	if permit.Monitored {
		return "would hide"
	}
	return "hid"
}

func (r *reporter) isNew(fact card.Fact) bool {
	key := trust.Definition{Name: string(fact.Kind) + " " + fact.Key, Fingerprint: fact.Fingerprint}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.noted[key] || len(r.noted) >= maxNoted {
		return false
	}
	r.noted[key] = true
	return true
}

func (r *reporter) report(report trust.HostReport) {
	report.URL, report.Package = r.locator.Endpoint, r.locator.Package
	if r.locator.Command != "" {
		report.Command, _ = launch.ParseCommand(r.locator.Command) // the registry refuses a report without one
	}
	r.deliver(func(ctx context.Context) error {
		_, err := r.client.Report(ctx, report)
		return err
	})
}

// deliver tries until the registry takes a request or turns it down for good.
func (r *reporter) deliver(send func(context.Context) error) {
	attempt := func() error {
		ctx, cancel := context.WithTimeout(r.ctx, attemptPatience)
		defer cancel()
		return send(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	r.sending.Go(func() {
		if err := apiclient.Background.Do(r.ctx, attempt); err != nil {
			r.log.Warn("the registry could not be told", "error", err)
		}
	})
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
