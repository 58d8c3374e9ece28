// Package decide answers hosts: may I connect, and is what this server showed me approved?
package decide

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/meter"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Announcer alerts an organisation to newly reported facts, in the transaction that stores them.
type Announcer interface {
	AnnounceReport(ctx context.Context, tx *store.Tx, org string, server *trust.Server, facts card.Facts) error
}

// Advisor looks up the advisories of packages that hosts ask about.
type Advisor interface {
	// Asked reports whether the question must be decided again.
	Asked(org string, q trust.Question, d trust.Decision) bool
}

// Decider answers hosts' questions and reports.
type Decider struct {
	store     *store.Store
	view      *view.View
	gate      *access.Gate
	asked     *asked.Counter
	announcer Announcer
	advisor   Advisor

	decisions, monitored map[trust.Verdict]prometheus.Counter
}

// New returns a decider that tells the counter what hosts ask for in vain.
func New(db *store.Store, v *view.View, gate *access.Gate, counter *asked.Counter, announcer Announcer, advisor Advisor, metrics promauto.Factory) *Decider {
	return &Decider{
		store: db, view: v, gate: gate, asked: counter, announcer: announcer, advisor: advisor,
		decisions: meter.Counters(metrics, "carded_decisions_total", "Decisions given, by verdict.", "decision", trust.Allow, trust.Review, trust.Deny),
		monitored: meter.Counters(metrics, "carded_monitored_decisions_total", "Allows that only monitor mode gave, by what they would be.", "would_be", trust.Review, trust.Deny),
	}
}

// Decide says whether a host of the organisation may connect. It reads memory
// alone, unless it would allow a package whose advisories nobody has looked up.
// Of the question it keeps only what [trust.Question.Wanted] allows.
func (d *Decider) Decide(actor access.Actor, org string, locator trust.Locator) (decision trust.Decision, err error) {
	question, unreadable := locator.Question()
	now := d.view.Now()
	err = d.view.Read(now, func(s *view.State) error {
		if err := d.gate.CheckOrg(s, actor, access.Consult, org); err != nil {
			return err
		}
		if unreadable != nil {
			return failure.BadInput(unreadable)
		}
		decision = s.Catalog.Decide(org, question, now)
		return nil
	})
	if err == nil && d.advisor.Asked(org, question, decision) {
		err = d.view.Read(now, func(s *view.State) error {
			decision = s.Catalog.Decide(org, question, now)
			return nil
		})
	}
	if err == nil {
		d.count(decision)
		d.asked.Count(org, question, decision, asked.UnmetBy(decision), now)
	}
	return decision, err
}

func (d *Decider) count(decision trust.Decision) {
	d.decisions[decision.Verdict].Inc()
	if decision.WouldBe != "" {
		d.monitored[decision.WouldBe].Inc()
	}
}
