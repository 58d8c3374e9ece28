package advisories

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	v1 "github.com/carded-mcp/carded/api/v1"
	osv "github.com/carded-mcp/carded/crawler/advisories"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
)

// source is one of the operator's sources, with how it fares on this replica.
type source struct {
	osv.Source
	// wake asks for a reading, and carries the channel to close after it.
	wake chan chan struct{}
	// slow means that callers go by the last reading.
	slow atomic.Bool

	mu sync.Mutex
	state
	failures int
	retryAt  time.Time
	savedAt  time.Time
}

// state is what a restart must not forget of a source.
type state struct {
	// ReadAt is when it was last read to its end.
	ReadAt   time.Time    `json:"read_at,omitzero"`
	Mark     osv.Mark     `json:"mark,omitzero"`
	Problems osv.Problems `json:"problems,omitzero"`
	// Failure is why the last attempt failed, if it did.
	Failure osv.Problem `json:"failure,omitzero"`
}

func (a *Advisories) addSource(ctx context.Context, given osv.Source) error {
	if slices.ContainsFunc(a.sources, func(s *source) bool { return s.Name == given.Name }) {
		return nil
	}
	s := &source{Source: given, wake: make(chan chan struct{})}
	a.sources = append(a.sources, s)
	saved, err := a.store.AdvisorySourceState(ctx, s.Name)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	err = json.Unmarshal(saved, &s.state)
	s.Failure = osv.Problem{} // so that this process logs it
	return err
}

func (s *source) current() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *source) untilRetry() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Until(s.retryAt)
}

// isSilent reports whether the source can say nothing of a new package now. Files that
// were ever read can, since all their records are kept.
func (s *source) isSilent() bool {
	if s.API != nil {
		return s.untilRetry() > 0
	}
	return s.current().ReadAt.IsZero()
}

const (
	// A source that fails is tried again after a time that doubles.
	firstRetry = time.Second
	lastRetry  = time.Minute
	// maxRetryAfter bounds the pause that a source can ask for.
	maxRetryAfter = time.Hour
	// saveInterval keeps a folder that is read every second from writing as often.
	saveInterval = time.Minute
)

// codeNotStored is the problem of a source that answered, when the registry's own database did not.
const codeNotStored = "not_stored"

// record notes how a reading went. One that is not whole asked about only some packages.
func (a *Advisories) record(ctx context.Context, s *source, result osv.Result, err error, whole bool) {
	if result.Records > 0 {
		a.outdated.Store(true)
	}
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	before := s.state
	if err != nil {
		s.fail(err, a.interval)
	} else {
		s.succeed(result, whole, a.view.Now())
	}
	after := s.state
	isDue := time.Since(s.savedAt) > saveInterval || after.Mark != before.Mark || after.ReadAt.IsZero() != before.ReadAt.IsZero()
	if isDue {
		s.savedAt = time.Now()
	}
	s.mu.Unlock()

	a.logChange(s.Name, before, after, err)
	if isDue {
		if err := a.save(ctx, s.Name, after); err != nil {
			a.log.Debug("cannot store the state of a source of advisories", "source", s.Name, "error", err)
		}
	}
}

func (s *source) fail(err error, interval time.Duration) {
	pause := min(firstRetry<<min(s.failures, 10), lastRetry, interval)
	s.Failure = osv.Problem{Code: codeNotStored, Message: failure.Explain(err).Message}
	if refusal, ok := errors.AsType[*osv.Error](err); ok {
		s.Failure, pause = refusal.Problem, max(pause, min(refusal.RetryAfter, maxRetryAfter))
	}
	s.failures, s.retryAt = s.failures+1, time.Now().Add(pause)
}

func (s *source) succeed(result osv.Result, whole bool, now time.Time) {
	s.Failure, s.failures = osv.Problem{}, 0
	if whole {
		s.ReadAt, s.Mark = now, result.Mark
	}
	if whole && !result.Unchanged || s.Problems.Len() == 0 {
		s.Problems = result.Problems
	}
}

func (a *Advisories) save(ctx context.Context, name string, current state) error {
	encoded, err := jsonout.Marshal(current)
	if err != nil {
		return err
	}
	return a.store.Write(ctx, func(tx *store.Tx) error {
		tx.PutAdvisorySourceState(name, encoded)
		return nil
	})
}

// logChange logs each problem once, and not at every reading.
func (a *Advisories) logChange(name string, before, after state, err error) {
	switch {
	case after.Failure == before.Failure:
	case err != nil:
		a.log.Warn("cannot read a source of advisories; what it said before stays in force", "source", name, "code", after.Failure.Code, "error", err, "last_read", lastRead(after))
	default:
		a.log.Info("reading a source of advisories again", "source", name)
	}
	for _, problem := range after.Problems.First {
		if !slices.Contains(before.Problems.First, problem) {
			a.log.Warn("a source of advisories has a problem", "source", name, "code", problem.Code, "where", problem.Where, "problem", problem.Message)
		}
	}
}

func lastRead(s state) string {
	if s.ReadAt.IsZero() {
		return "never"
	}
	return s.ReadAt.UTC().Format(time.RFC3339)
}

func (s state) problems() (all osv.Problems) {
	if s.Failure.Code != "" {
		all.First = []osv.Problem{s.Failure}
	}
	all.Join(s.Problems)
	return all
}

// Sources says how each source fares on this replica. A problem can name another
// organisation's package, so only an operator gets more of it than its code.
func (a *Advisories) Sources(actor access.Actor, org string) (list v1.AdvisorySourceList, err error) {
	if err := a.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return list, err
	}
	for _, s := range a.sources {
		current := s.current()
		problems := current.problems()
		shown := v1.AdvisorySource{Name: s.Name, Kind: s.Kind, ReadAt: current.ReadAt, Failing: current.Failure.Code != "", MoreProblems: problems.More}
		for _, problem := range problems.First {
			if actor.CanOperate() != nil {
				problem = osv.Problem{Code: problem.Code, Message: "the operator can see what it is"}
			}
			shown.Problems = append(shown.Problems, v1.AdvisoryProblem(problem))
		}
		list.Sources = append(list.Sources, shown)
	}
	return list, nil
}

func (a *Advisories) measure(metrics promauto.Factory) {
	started := a.view.Now()
	for _, s := range a.sources {
		labels := prometheus.Labels{"source": s.Name}
		metrics.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "carded_advisory_source_age_seconds", ConstLabels: labels,
			Help: "Time since a source of advisories was read to its end or, if it never was, since the start.",
		}, func() float64 { return a.view.Now().Sub(cmp.Or(s.current().ReadAt, started)).Seconds() })
		metrics.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "carded_advisory_source_problems", ConstLabels: labels, Help: "Problems at the last reading of a source of advisories.",
		}, func() float64 { return float64(s.current().problems().Len()) })
	}
}
