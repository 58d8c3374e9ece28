package review

import (
	"cmp"
	"context"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Review returns the review of a server, whether or not that is in the queue. It is
// of an approval with the reported facts that wait, on the terms that carry over.
func (r *Reviewer) Review(ctx context.Context, actor access.Actor, org, serverID string) (v1.Review, error) {
	return r.reviewOne(ctx, actor, org, serverID, func(m *material) (*draft, error) { return m.usualDraft(r.view.Now()), nil })
}

// Preview returns the review of exactly the approval that a request asks for, and
// fails as [Reviewer.Approve] would. It stores nothing.
func (r *Reviewer) Preview(ctx context.Context, actor access.Actor, org string, request v1.ApprovalRequest) (v1.Review, error) {
	return r.reviewOne(ctx, actor, org, request.ServerID, func(m *material) (*draft, error) { return m.requested(request, r.view.Now()) })
}

func (r *Reviewer) reviewOne(ctx context.Context, actor access.Actor, org, serverID string, draftOf func(*material) (*draft, error)) (v1.Review, error) {
	server, err := r.gate.CuratedServer(actor, org, serverID)
	if err != nil {
		return v1.Review{}, err
	}
	if err := r.advisor.Check(ctx, server, false); err != nil {
		return v1.Review{}, err
	}
	m, err := loadOne(ctx, r.store.Queries, org, server)
	if err != nil {
		return v1.Review{}, err
	}
	d, err := draftOf(m)
	if err != nil {
		return v1.Review{}, err
	}
	tally, err := r.asked.About(ctx, org, server)
	if err != nil {
		return v1.Review{}, err
	}
	review, err := r.build(d, tally)
	if err != nil {
		return v1.Review{}, err
	}
	reviews := []v1.Review{review}
	err = r.inventory.AddUsers(ctx, org, reviews)
	return reviews[0], err
}

// build is the one place where a review is made.
func (r *Reviewer) build(d *draft, tally *asked.Tally) (review v1.Review, err error) {
	now := r.view.Now()
	if review.QueueItem, err = r.summarize(d.org, waiting{server: d.server, asked: tally.Claim(d.server)}, d.material); err != nil {
		return review, err
	}
	err = r.view.Read(now, func(s *view.State) error {
		review.Warnings = slices.Concat(lookalikes(&s.Catalog, d.org, d.coverage.Launches), releaseWarnings(&s.Catalog, d.server))
		review.IfApproved = hostDecisions(s, d.org, d.server.WithBaseline(d.approved(now)), tally, now, "would be")
		return nil
	})
	review.Reviewed = v1.Reviewed{ServerID: d.server.ID, Digest: d.server.Digest, Reported: d.named.IDs(), LastRuling: d.rulingID(0)}
	review.Refusals, review.Refused = d.refusals(), d.refusedFacts()
	review.Changes = d.changes(r.view.Policy(d.org))
	review.Texts, review.Tools = d.texts(review.Changes), d.tools()
	review.Terms, review.Remarks = d.terms, d.remarks(now)
	rules, _ := d.rules() // terms that carry over may fit none, which the remarks say
	for _, rule := range rules {
		review.Placeholders = append(review.Placeholders, rule.Placeholders()...)
	}
	review.Placeholders = slices.Compact(slices.Sorted(slices.Values(review.Placeholders)))
	return review, err
}

// changes merges what the version and what the named reports change.
func (d *draft) changes(policy *trust.Policy) []v1.ReviewChange {
	baseline := d.compared
	if baseline == nil {
		return explained(card.FirstLook(d.facts), d.facts)
	}
	// A withheld tool that comes in is in no diff, and may hide text all the same.
	comingIn := without(d.facts, func(f card.Fact) bool {
		return !d.coverage.Allows(f) || !wasWithheld(baseline, f) || d.named.Contains(f)
	})
	own := slices.Concat(policy.Changes(baseline, d.server), card.HiddenText(comingIn)).Sorted()
	if len(d.unseenTools().AllowedTools) > 0 { // they are not hidden: nobody has looked, which the remarks say
		own = slices.DeleteFunc(own, func(c card.Change) bool { return c.Kind == card.KindToolList })
	}
	all := slices.Concat(explained(own, d.surface.Facts), d.explainReported(d.named))
	slices.SortStableFunc(all, func(a, b v1.ReviewChange) int { return cmp.Compare(b.Gravity, a.Gravity) })
	return all
}

// explainReported words what some reported facts change, gravest first.
func (m *material) explainReported(facts card.Facts) []v1.ReviewChange {
	changes := explained(m.reportedChanges(facts), facts)
	for i := range changes {
		changes[i].Reported = true
	}
	return changes
}

func wasWithheld(baseline *trust.Baseline, f card.Fact) bool {
	return f.Kind == card.KindTool && baseline.Coverage.Withheld.Names(f.Key)
}

// explained words the changes that lead to some facts.
func explained(changes card.Changes, facts card.Facts) []v1.ReviewChange {
	return paging.Map(explain.Changes(changes), func(item explain.Item) v1.ReviewChange {
		change := v1.ReviewChange{Item: item}
		for _, key := range keysOf(item) {
			change.Sources |= facts.About(item.Kind, key).Sources()
		}
		return change
	})
}

// keysOf returns the keys of an item's facts. Instructions have the empty one.
func keysOf(item explain.Item) []string {
	if len(item.Subjects) == 0 {
		return []string{""}
	}
	return item.Subjects
}

// subject is what a change or a fact is about.
type subject struct {
	kind card.Kind
	key  string
}

// texts returns every text that the approval is given with, or could still take in.
func (d *draft) texts(changes []v1.ReviewChange) (texts []v1.Text) {
	spelledOut := map[subject]bool{}
	for _, change := range changes {
		if change.After == "" || change.Rule == card.RuleTextInvisible {
			continue
		}
		for _, key := range keysOf(change.Item) {
			spelledOut[subject{change.Kind, key}] = true
		}
	}
	baseline, refused := d.compared, d.refused()
	for _, fact := range card.Union(d.facts, d.reports[store.ReportPending], refused) {
		if !fact.Kind.ReadByModel() {
			continue
		}
		status := v1.TextNew
		switch {
		case baseline == nil:
		case baseline.Coverage.Allows(fact):
			status = v1.TextApproved
		case wasWithheld(baseline, fact) || !d.facts.Contains(fact):
			// No diff will do: it would be with a text that was never allowed, or is not in this review.
		case spelledOut[subject{fact.Kind, fact.Key}]:
			status = v1.TextChanged
		}
		texts = append(texts, v1.Text{
			ID: fact.ID(), Kind: fact.Kind, Name: fact.Key, Title: fact.Describe(), Sources: fact.Sources, Text: fact.Text(),
			Status: status, Allowed: d.coverage.Allows(fact), Refused: refused.Contains(fact),
		})
	}
	return texts
}

// tools leaves out those that only a refused fact has: they are chosen by taking that up.
func (d *draft) tools() []v1.ToolChoice {
	baseline, refused := d.compared, without(d.refused(), d.named.Contains)
	unseen := paging.Map(d.unseenTools().AllowedTools, func(tool trust.Definition) card.ToolSummary { return card.ToolSummary{Name: tool.Name} })
	varied := d.variedTools()
	return paging.Map(card.JoinTools(without(d.facts, refused.Contains).Tools(), unseen), func(tool card.ToolSummary) v1.ToolChoice {
		return v1.ToolChoice{
			ToolSummary: tool, Chosen: d.coverage.AllowedTools.Names(tool.Name),
			New: baseline != nil && !baseline.Coverage.AllowedTools.Names(tool.Name), Varies: slices.Contains(varied, tool.Name),
		}
	})
}

// refusedFacts marks those whose names the terms cannot choose for them alone.
func (d *draft) refusedFacts() []v1.ReportedFact {
	refused := d.refused()
	all, others := withIDs(refused), without(d.facts, refused.Contains)
	for i, fact := range all {
		all[i].SharesName = len(others.About(fact.Kind, fact.Key)) > 0
	}
	return all
}

func withIDs(facts card.Facts) (all []v1.ReportedFact) {
	for _, fact := range facts {
		all = append(all, v1.ReportedFact{ID: fact.ID(), Fact: fact})
	}
	return all
}
