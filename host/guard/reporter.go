package guard

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

const (
	// registryPatience is how long a host is kept waiting for the registry's sake.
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
	if r.ask(); !refusal.Has(trust.ReasonUnknown) {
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

// review reports the definitions that are not approved.
func (r *reporter) review(list *list, definitions []definition, by ruling) {
	var (
		names []string
		items []json.RawMessage
	)
	for _, d := range definitions {
		switch {
		case by.Allows(d.Fact) || !r.isNew(d.Fact):
		case d.Kind == "":
			r.log.Warn(hid(by)+" a malformed or ambiguous definition", "kind", list.kind, "name", card.Quote(d.Key))
		default:
			names, items = append(names, card.Quote(d.Key)), append(items, d.raw)
		}
	}
	if len(items) > 0 {
		r.log.Warn(hid(by)+" what is not approved in this form", "kind", list.kind, "names", strings.Join(names, ", "))
		r.report(list.report(items))
	}
}

func (r *reporter) reviewInstructions(fact card.Fact, report trust.HostReport, by ruling) {
	if r.isNew(fact) {
		r.log.Warn(hid(by) + " the server's instructions, which are not approved in this form")
		r.report(report)
	}
}

func hid(by ruling) string {
	if by.monitored {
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
		report.Command, _ = card.ParseCommand(r.locator.Command) // the registry refuses a report without one
	}
	r.deliver(func(ctx context.Context) error {
		_, err := r.client.Report(ctx, report)
		return err
	})
}

// deliver tries until the registry takes a request or turns it down for good.
func (r *reporter) deliver(send func(context.Context) error) {
	attempt := func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(r.ctx, attemptPatience)
		defer cancel()
		err := send(ctx)
		if refusal, ok := errors.AsType[*apiclient.Error](err); ok && refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	r.sending.Go(func() {
		if _, err := backoff.Retry(r.ctx, attempt, backoff.WithMaxElapsedTime(0)); err != nil {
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
