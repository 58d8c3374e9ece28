package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// proposal is a ruling as it was sent.
type proposal struct {
	outcome      trust.Outcome
	reviewed     v1.Reviewed
	terms        trust.Terms
	note, reason string
	// release is the one to retire, as it was named.
	release string
	// apply checks the proposal against the locked server's material, and makes its
	// changes to reported facts.
	apply func(*store.Tx, *material) (effect, error)
}

// effect is what a ruling stores beside itself, and says about itself.
type effect struct {
	coverage trust.Coverage
	// reported are the reported facts that it settles.
	reported card.Facts
	remarks  []string
	// retired is the package URL of the release that ends at retiresAt.
	retired   string
	retiresAt time.Time
}

// id gives a ruling an id that follows from who sent what, after which other ruling.
// That is how the same one is known when it is sent again.
func (p proposal) id(actor access.Actor, org, after string) (string, error) {
	reviewed, terms := p.reviewed, p.terms
	reviewed.LastRuling, reviewed.Reported = after, slices.SortedFunc(slices.Values(reviewed.Reported), card.Fingerprint.Compare)
	terms.ExpiresAt = terms.ExpiresAt.UTC()
	content, err := jsonout.Marshal(struct {
		Token, Org, Note, Release string
		Reason                    string `json:",omitempty"`
		Outcome                   trust.Outcome
		Reviewed                  v1.Reviewed
		Terms                     trust.Terms
	}{actor.TokenID, org, p.note, p.release, p.reason, p.outcome, reviewed, terms})
	return ids.Of("apr", content), err
}

// repeats reports whether the proposal is the last ruling, sent again.
func (p proposal) repeats(actor access.Actor, m *material) (bool, error) {
	id, err := p.id(actor, m.org, m.rulingID(1))
	if err != nil || id != m.rulingID(0) {
		return false, err
	}
	if p.reviewed.LastRuling != "" {
		return p.reviewed.LastRuling == m.rulingID(1), nil
	}
	// It names no ruling, so it may as well be a new one. It is not, if it would change nothing.
	last := m.rulings[len(m.rulings)-1]
	return last.Outcome == trust.Withdrawn || last.Outcome == trust.Retired || last.Number == m.server.Number && (last.Outcome == trust.Rejected || last.IsCurrent(m.server)), nil
}

// rule records a ruling under the server's lock, which keeps crawls, reports and other
// admins from changing what it is checked against. The view does not have it yet.
func (r *Reviewer) rule(ctx context.Context, actor access.Actor, org string, p proposal) (result v1.RulingResult, err error) {
	if _, err := r.gate.CuratedServer(actor, org, p.reviewed.ServerID); err != nil {
		return result, err
	}
	if err := failure.CheckWhy(p.note, p.reason, p.outcome == trust.Rejected || p.outcome == trust.Withdrawn); err != nil {
		return result, err
	}
	if p.outcome == trust.Approved {
		if err := r.refuseMalware(ctx, actor, org, p.reviewed); err != nil {
			return result, err
		}
	}
	err = r.store.Write(ctx, func(tx *store.Tx) error {
		m, err := lock(ctx, tx, org, p.reviewed.ServerID)
		if err != nil {
			return err
		}
		if result.Repeated, err = p.repeats(actor, m); err != nil {
			return err
		}
		if result.Repeated {
			result.Ruling = m.rulings[len(m.rulings)-1].Ruling
			return nil
		}
		effect, err := p.apply(tx, m)
		if err != nil {
			return err
		}
		id, err := p.id(actor, org, m.rulingID(0))
		if err != nil {
			return err
		}
		result.Remarks = effect.remarks
		result.Ruling, err = addRuling(tx, actor, m.server, trust.Ruling{ID: id, Org: org, Outcome: p.outcome, Terms: p.terms, At: r.view.Now(), Note: p.note, Reason: p.reason}, effect)
		return err
	})
	return result, err
}

func lock(ctx context.Context, tx *store.Tx, org, serverID string) (*material, error) {
	servers, err := tx.LockServers(ctx, serverID)
	if err != nil {
		return nil, err
	}
	if len(servers) == 0 {
		return nil, failure.NoSuch("server")
	}
	return loadOne(ctx, tx.Queries, org, servers[0])
}

// stillHolds checks that nothing which was reviewed has moved on, and returns the
// reported facts among it.
func (m *material) stillHolds(reviewed v1.Reviewed) (card.Facts, error) {
	if reviewed.Digest != m.server.Digest {
		return nil, failure.New(failure.Conflict, "the server has changed since it was shown: review what it is now")
	}
	if reviewed.LastRuling == "" || reviewed.LastRuling == m.rulingID(0) {
		return m.reported(reviewed.Reported)
	}
	if len(m.rulings) == 0 {
		return nil, failure.New(failure.Conflict, "the review names a ruling that this organisation has not made: review the server again")
	}
	last := m.rulings[len(m.rulings)-1]
	act := map[trust.Outcome]string{trust.Approved: "approved it", trust.Rejected: "made a rejection", trust.Withdrawn: "withdrawn its approval", trust.Retired: "retired a release"}[last.Outcome]
	return nil, failure.New(failure.Conflict, "%s has %s since the server was shown: review it again", card.Printable(last.By), act)
}

// ruleAndTell is [Reviewer.rule], which returns once this replica decides by the ruling.
func (r *Reviewer) ruleAndTell(ctx context.Context, actor access.Actor, org string, p proposal) (v1.RulingResult, error) {
	result, err := r.rule(ctx, actor, org, p)
	if err != nil {
		return result, err
	}
	err = r.tell(ctx, &result)
	return result, err
}

// tell adds to recorded rulings the decisions that follow them.
func (r *Reviewer) tell(ctx context.Context, results ...*v1.RulingResult) error {
	err := r.view.LoadWrite(ctx)
	for i := 0; i < len(results) && err == nil; i++ {
		err = r.addDecisions(ctx, results[i])
	}
	return err
}

func (r *Reviewer) addDecisions(ctx context.Context, result *v1.RulingResult) error {
	now := r.view.Now()
	var server *trust.Server
	err := r.view.Read(now, func(s *view.State) error {
		server = s.Catalog.Server(result.ServerID)
		return nil
	})
	if err != nil || server == nil { // a restore may have taken it meanwhile
		return cmp.Or(err, failure.NoSuch("server"))
	}
	tally := new(asked.Tally)
	if len(server.Launches()) > 0 {
		if tally, err = r.asked.About(ctx, result.Org, server); err != nil {
			return err
		}
	}
	return r.view.Read(now, func(s *view.State) error {
		decision := s.Catalog.DecideServer(result.Org, server, now)
		result.Name, result.Decision, result.Reasons = server.Name, decision.Verdict, decision.Reasons
		result.Hosts = hostDecisions(s, result.Org, server, tally, now, "are")
		if result.Outcome == trust.Retired {
			result.Hosts = afterRetirement(s, server, result.Ruling, now)
		}
		return nil
	})
}

// rulingDetail is what the audit trail keeps about a ruling.
type rulingDetail struct {
	trust.Ruling
	Name     string     `json:"name"`
	Version  string     `json:"version"`
	Reported card.Facts `json:"reported,omitempty"`
}

var actions = map[trust.Outcome]string{
	trust.Approved: "approval.granted", trust.Rejected: "approval.rejected", trust.Withdrawn: "approval.withdrawn",
	trust.Retired: "approval.retired",
}

// addRuling stores a ruling on a locked server's current version, and records it.
func addRuling(tx *store.Tx, actor access.Actor, server *trust.Server, ruling trust.Ruling, e effect) (trust.Ruling, error) {
	ruling.ServerID, ruling.Number, ruling.Digest, ruling.By = server.ID, server.Number, server.Digest, actor.Name
	if ruling.Outcome == trust.Retired {
		ruling.Release, ruling.ExpiresAt = e.retired, e.retiresAt
	}
	tx.AddRuling(ruling, e.coverage)
	return ruling, trail.Record(tx, ruling.At, actor, trail.Act{Org: ruling.Org, Action: actions[ruling.Outcome], Subject: server.ID, Note: ruling.Why()},
		rulingDetail{ruling, server.Name, server.Version, e.reported})
}
