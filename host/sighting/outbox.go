package sighting

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
)

const (
	// settling keeps a report out of the way of a server's start.
	settling = 100 * time.Millisecond
	// laterDelay, and up to twice as much again, comes before each later report. It keeps those
	// of a whole fleet out of the way of the revocation that caused them.
	laterDelay = time.Second
	// firstRetry doubles up to [v1.SightingInterval].
	firstRetry = time.Second
	// attemptPatience bounds one attempt, and partingPatience the last one.
	attemptPatience, partingPatience = time.Minute, time.Second
)

// Outbox sends one guard's sightings in the background. Until the registry has stored them
// they are kept on disk too, where a later guard finds them.
type Outbox struct {
	client *host.Client
	log    *slog.Logger

	mu      sync.Mutex
	entries []entry

	noted chan struct{}
	stop  context.CancelFunc
	done  chan struct{}
}

// entry is news that the registry lacks, or a run that is still going on.
type entry struct {
	v1.Seen
	told bool
}

// Open returns at once. With no folder, what cannot be sent before [Outbox.Close] is lost.
func Open(ctx context.Context, client *host.Client, dir string, log *slog.Logger) *Outbox {
	o := &Outbox{client: client, log: log, noted: make(chan struct{}, 1), done: make(chan struct{})}
	ctx, o.stop = context.WithCancel(context.WithoutCancel(ctx))
	go o.run(ctx, newSpool(dir))
	return o
}

// Note takes news, which replaces the earlier news of its run. It does not wait.
func (o *Outbox) Note(seen v1.Seen) {
	o.mu.Lock()
	defer o.mu.Unlock()
	full := len(o.entries) >= v1.MaxSeenPerReport
	i := slices.IndexFunc(o.entries, func(e entry) bool { return e.Run == seen.Run && e.Use == seen.Use })
	if i < 0 && (full || seen.State == v1.SightingRefused) {
		i = slices.IndexFunc(o.entries, func(e entry) bool { return isRepeat(e.Seen, seen) })
	}
	switch {
	case i >= 0:
		o.entries[i] = entry{Seen: spanning(o.entries[i].Seen, seen)}
	case !full:
		o.entries = append(o.entries, entry{Seen: seen})
	}
	select {
	case o.noted <- struct{}{}:
	default:
	}
}

// isRepeat reports whether two things that are over differ only in when they happened.
func isRepeat(a, b v1.Seen) bool {
	return a.State != v1.SightingRunning && a.State == b.State && a.Use == b.Use && a.Host == b.Host && a.Guarded == b.Guarded
}

// spanning returns the later news, from the time of the earlier.
func spanning(a, b v1.Seen) v1.Seen {
	if b.LastAt.Before(a.LastAt) && a.Run != b.Run {
		a, b = b, a
	}
	if a.FirstAt.Before(b.FirstAt) {
		b.FirstAt = a.FirstAt
	}
	return b
}

// Close gives what is unsent a moment to arrive.
func (o *Outbox) Close() {
	o.stop()
	<-o.done
}

func (o *Outbox) run(ctx context.Context, disk *spool) {
	defer close(o.done)
	defer disk.close()
	o.unlessKept(disk.adopt(o.Note, func() error { return disk.save(o.unfinished()) }))
	due, delay, retry := time.NewTimer(v1.SightingInterval), settling, firstRetry
	defer due.Stop()
	// answered gives the result of the attempt that is under way, if one is.
	var answered chan error
	for isSoon := false; ; {
		select {
		case <-o.noted:
			if !isSoon && answered == nil {
				isSoon = true
				due.Reset(delay)
			}
		case <-due.C:
			isSoon, answered = false, make(chan error, 1)
			delay = laterDelay + rand.N(2*laterDelay) //nolint:gosec // it is no secret
			go func(answered chan<- error) { answered <- o.send(ctx, attemptPatience) }(answered)
			continue
		case err := <-answered:
			answered = nil
			switch {
			case err != nil:
				due.Reset(jittered(retry))
				retry = min(2*retry, v1.SightingInterval)
			case o.hasNews():
				isSoon, retry = true, firstRetry
				due.Reset(delay)
			default:
				retry = firstRetry
				due.Reset(jittered(v1.SightingInterval))
			}
		case <-ctx.Done():
			o.part(ctx, disk, answered)
			return
		}
		o.unlessKept(disk.save(o.unfinished()))
	}
}

// part saves before it sends, since a host that has left may soon kill us.
func (o *Outbox) part(ctx context.Context, disk *spool, answered <-chan error) {
	if answered != nil {
		<-answered // its context has ended
	}
	o.unlessKept(disk.save(o.unfinished()))
	if o.hasNews() && o.send(context.WithoutCancel(ctx), partingPatience) == nil {
		o.unlessKept(disk.save(o.unfinished()))
	}
}

func (o *Outbox) unlessKept(err error) {
	if err != nil {
		o.log.Debug("cannot keep sightings on disk", "error", err)
	}
}

// jittered returns a time between three quarters of d and d, so that a fleet does not act at once.
func jittered(d time.Duration) time.Duration { return d - rand.N(d/4) } //nolint:gosec // it is no secret

func (o *Outbox) hasNews() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(o.entries, func(e entry) bool { return !e.told })
}

// unfinished returns every entry, with the runs that go on as seen now.
func (o *Outbox) unfinished() []v1.Seen {
	o.mu.Lock()
	defer o.mu.Unlock()
	all := make([]v1.Seen, len(o.entries))
	for i, e := range o.entries {
		if all[i] = e.Seen; e.State == v1.SightingRunning {
			all[i].LastAt = time.Now()
		}
	}
	return all
}

// send forgets what the registry has stored or will never take, but for the runs that go on.
func (o *Outbox) send(ctx context.Context, patience time.Duration) error {
	sent := o.unfinished()
	if len(sent) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := Send(ctx, o.client, v1.SightingReport{Seen: sent}); err != nil {
		o.log.Debug("the inventory could not be told", "error", err)
		if !errors.Is(err, host.ErrBadRequest) {
			return err
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, seen := range sent { // only this function removes entries, so they are still in their places
		e := &o.entries[i]
		e.told = e.Seen == seen || e.State == v1.SightingRunning && e.Run == seen.Run
	}
	o.entries = slices.DeleteFunc(o.entries, func(e entry) bool { return e.told && e.State != v1.SightingRunning })
	return nil
}
