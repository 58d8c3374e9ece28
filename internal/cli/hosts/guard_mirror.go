package hosts

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

// mirrorPatience is how long a host's first request waits for the registry's lists.
const mirrorPatience = 10 * time.Second

// patientMirror denies everything until a mirror can be opened. A guard that exited
// instead would leave the host with no reason, and in need of a restart.
type patientMirror struct {
	client *host.Client
	mirror atomic.Pointer[host.Mirror]
	opened chan struct{}
}

// openPatientMirror returns after the first attempt. The mirror lasts as long as the context.
func openPatientMirror(ctx context.Context, config host.Config) *patientMirror {
	p := &patientMirror{client: host.NewClient(config), opened: make(chan struct{})}
	failed := make(chan struct{})
	var once sync.Once
	warn := backoff.WithNotify(func(err error, _ time.Duration) {
		once.Do(func() {
			config.Logger.Error("cannot get the registry's lists, and will keep trying; check CARDED_URL and CARDED_TOKEN", "error", err)
			close(failed)
		})
	})
	go func() {
		open := func() (*host.Mirror, error) { return host.OpenMirror(ctx, config) }
		if mirror, err := backoff.Retry(ctx, open, backoff.WithMaxElapsedTime(0), warn); err == nil {
			context.AfterFunc(ctx, mirror.Close)
			p.mirror.Store(mirror)
			close(p.opened)
		}
	}()
	select {
	case <-p.opened:
	case <-failed:
	case <-ctx.Done():
	case <-time.After(mirrorPatience):
	}
	return p
}

func (p *patientMirror) Client() *host.Client { return p.client }

func (p *patientMirror) Changed() <-chan struct{} {
	if mirror := p.mirror.Load(); mirror != nil {
		return mirror.Changed()
	}
	return p.opened
}

func (p *patientMirror) Decide(locator trust.Locator) trust.Decision {
	if mirror := p.mirror.Load(); mirror != nil {
		return mirror.Decide(locator)
	}
	return trust.Decision{Verdict: trust.Deny, Reasons: []trust.Reason{{
		Code: host.ReasonUnavailable, Message: "The registry cannot be reached, or does not take the guard's token or key.",
	}}}
}
