package guard

import (
	"cmp"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/sighting"
	"github.com/carded-mcp/carded/trust"
)

// Inventory makes a guard tell the registry's inventory what it runs, refuses and cuts off.
type Inventory struct {
	// Host names the host. By default it is the name that the host gives in its greeting.
	Host string
	// Dir is from [sighting.Dir]. It keeps what could not be told yet.
	Dir string
}

// witness notes what becomes of a session's server. None of its methods but close waits,
// and those of a nil witness do nothing.
type witness struct {
	outbox *sighting.Outbox

	mu   sync.Mutex
	host string
	runs map[*link]v1.Seen
	// refusal is the last that was noted, and sawAnything whether anything was.
	refusal     v1.Seen
	sawAnything bool
}

func (s *session) newWitness() *witness {
	inventory := s.guard.Inventory
	if inventory == nil {
		return nil
	}
	return &witness{outbox: sighting.Open(s.ctx, s.guard.Mirror.Client(), inventory.Dir, s.log), host: inventory.Host, runs: map[*link]v1.Seen{}}
}

// seen needs the witness's lock.
func (w *witness) seen(c choice, state v1.SightingState, client string) v1.Seen {
	now := time.Now()
	w.host, w.sawAnything = cmp.Or(w.host, client), true
	return v1.Seen{
		Use: trust.UseOf(c.locator, c.permit.Decision), Host: w.host, State: state, Guarded: !c.permit.Monitored, Monitored: c.permit.Monitored,
		Run: rand.Text(), FirstAt: now, LastAt: now,
	}
}

// started notes that a link has reached the server.
func (w *witness) started(l *link, c choice, client string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs[l], w.refusal = w.seen(c, v1.SightingRunning, client), v1.Seen{}
	w.outbox.Note(w.runs[l])
}

// follow starts a new run where the server's version, or monitor mode, has changed under a link.
func (w *witness) follow(c choice) {
	if w == nil || !c.permit.MayConnect() || c.permit.Decision.Has(host.ReasonUnavailable) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for l, run := range w.runs {
		isSame := run.Digest == c.permit.Decision.Digest && run.Guarded != c.permit.Monitored
		if !isSame && l.target.locator == c.locator && l.cause() == nil {
			w.end(run, v1.SightingStopped)
			w.runs[l] = w.seen(c, v1.SightingRunning, "")
			w.outbox.Note(w.runs[l])
		}
	}
}

// ended notes that a link is closed, and so that a local server's process is gone.
func (w *witness) ended(l *link) {
	if w == nil {
		return
	}
	state := v1.SightingStopped
	if refusal, ok := errors.AsType[*RefusedError](l.cause()); ok && refusal.Decision.Has(trust.ReasonRevoked) {
		state = v1.SightingCutOff
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.end(w.runs[l], state)
	delete(w.runs, l)
}

func (w *witness) end(run v1.Seen, state v1.SightingState) {
	run.State, run.LastAt = state, time.Now()
	w.outbox.Note(run)
}

// refused notes that the host wanted a server that may not run. A host that keeps asking costs no more than one that runs.
func (w *witness) refused(c choice, client string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if refusal := w.seen(c, v1.SightingRefused, client); refusal.Use != w.refusal.Use || time.Since(w.refusal.LastAt) > v1.SightingInterval {
		w.refusal = refusal
		w.outbox.Note(refusal)
	}
}

// close takes the session's last choice, which is a refusal too if the host left without a word.
func (w *witness) close(last choice) {
	if w == nil {
		return
	}
	w.mu.Lock()
	sawAnything := w.sawAnything
	w.mu.Unlock()
	if !sawAnything && !last.permit.MayConnect() {
		w.refused(last, "")
	}
	w.outbox.Close()
}
