package advisories

import (
	"context"
	"time"

	"github.com/carded-mcp/carded/card/advisory"
	osv "github.com/carded-mcp/carded/crawler/advisories"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
)

// The pace at which a path is looked at. A large folder is given a twentieth of the time.
const (
	minPathPause = time.Second
	maxPathPause = 15 * time.Second
	pathIdleness = 20
	// quickReading is short enough to be repeated for a caller who waits.
	quickReading = 250 * time.Millisecond
)

// follow reads a source at once, and then on its schedule, until the context ends.
func (a *Advisories) follow(ctx context.Context, s *source) {
	var waiting chan struct{}
	for ctx.Err() == nil {
		began := time.Now()
		result, err := a.readAll(ctx, s)
		took := time.Since(began)
		a.record(ctx, s, result, err, true)
		s.slow.Store(s.Kind != osv.KindPath || took > quickReading && result.Records == 0)
		if waiting != nil {
			close(waiting)
		}
		pause := a.interval
		switch {
		case s.Kind == osv.KindPath && result.Records > 0 && err == nil: // the time went on records, and more may be on their way
			pause = minPathPause
		case s.Kind == osv.KindPath:
			pause = min(max(pathIdleness*took, minPathPause), maxPathPause)
		case err != nil:
			pause = s.untilRetry()
		}
		waiting = s.rest(ctx, pause)
	}
}

// rest returns after a pause, or with the channel to close once the source has been read for a caller.
func (s *source) rest(ctx context.Context, pause time.Duration) chan struct{} {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
			return nil
		case waiting := <-s.wake:
			if !s.slow.Load() {
				return waiting
			}
			close(waiting)
		}
	}
}

func (a *Advisories) readAll(ctx context.Context, s *source) (result osv.Result, err error) {
	if s.API == nil {
		result, err = s.Files.Read(ctx, s.current().Mark, a.keeper(s))
	} else if err = a.scan(ctx); err == nil {
		result, err = s.API.Ask(ctx, a.known.askable(a.known.names()), a.holder(s), a.keeper(s))
	}
	return result, err
}

// consult has a source say what it can about some packages now, and returns those that it has not answered for.
func (a *Advisories) consult(ctx context.Context, s *source, names []string) (unanswered []string) {
	if s.API == nil {
		if !s.slow.Load() { // which it is not before its first reading
			s.awaitReading(ctx)
		}
		if s.isSilent() {
			return names
		}
		return nil
	}
	names = a.known.askable(names)
	if len(names) == 0 || s.isSilent() {
		return names
	}
	result, err := s.API.Ask(ctx, names, a.holder(s), a.keeper(s))
	a.record(ctx, s, result, err, false)
	return result.Unanswered
}

func (s *source) awaitReading(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, adminPatience)
	defer cancel()
	done := make(chan struct{})
	select {
	case s.wake <- done:
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (a *Advisories) keeper(s *source) osv.Keep {
	return func(ctx context.Context, found []osv.Found) error {
		return a.store.Write(ctx, func(tx *store.Tx) error {
			tx.PutAdvisoryRecords(s.Name, paging.Map(found, func(f osv.Found) store.FiledAdvisory { return store.FiledAdvisory(f) }))
			return nil
		})
	}
}

func (a *Advisories) holder(s *source) osv.Held {
	return func(ctx context.Context, names []string) (map[string][]advisory.Record, error) {
		records, err := a.store.SourceAdvisoryRecords(ctx, s.Name, names)
		return byPackage(records), err
	}
}

func byPackage(records []advisory.Record) map[string][]advisory.Record {
	grouped := map[string][]advisory.Record{}
	for _, record := range records {
		for name := range record.Packages {
			grouped[name] = append(grouped[name], record)
		}
	}
	return grouped
}
