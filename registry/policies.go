package registry

import (
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/policy"
)

// PolicyVersion is one version of an organisation's policy.
type PolicyVersion = store.PolicyVersion

// PolicyChange is a policy to put in force.
type PolicyChange struct {
	// Text is YAML or JSON.
	Text []byte
	Note string
	// Replaces, if it is not nil, is the version that must still be the current one.
	Replaces *int
}

// parsePolicy keeps the mistakes in its error, for an editor to show in place.
func parsePolicy(text []byte) (*trust.Policy, error) {
	parsed, err := policy.Parse(text)
	if err != nil {
		return nil, errors.Join(errorf(Invalid, "the policy is refused: %v", err), err)
	}
	return parsed, nil
}

// SetPolicy checks a policy and puts it in force, for every server at once.
func (r *Registry) SetPolicy(ctx context.Context, actor Actor, org string, change PolicyChange) (PolicyVersion, error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return PolicyVersion{}, err
	}
	if _, err := parsePolicy(change.Text); err != nil {
		return PolicyVersion{}, err
	}
	text, err := textfile.Decode(change.Text)
	if err = errors.Join(err, checkNote("note", change.Note, false)); err != nil {
		return PolicyVersion{}, err
	}
	stored := PolicyVersion{Text: string(text), ChangedBy: actor.Name, ChangedAt: r.now(), Note: change.Note}
	err = r.write(ctx, func(tx *store.Tx) (err error) {
		if stored.Version, err = tx.AddPolicy(ctx, org, stored); err != nil {
			return err
		}
		if change.Replaces != nil && *change.Replaces != stored.Version-1 {
			return errorf(Conflict, "someone has changed the policy since: it is now at version %d", stored.Version-1)
		}
		return record(r, tx, actor, act{org, "policy.changed", "policy", change.Note}, stored)
	})
	if err != nil {
		return stored, err
	}
	// The policy is in force whatever happens here. The next crawls make up for it.
	if err := r.reconsider(r.background, org); err != nil {
		r.log.Warn("cannot apply automatic approval to every server", "error", err)
	}
	return stored, nil
}

// Policy returns an organisation's current policy.
func (r *Registry) Policy(ctx context.Context, actor Actor, org string) (PolicyVersion, error) {
	list, err := r.Policies(ctx, actor, org, Page{Limit: 1})
	if err != nil || len(list.Policies) == 0 {
		return PolicyVersion{Text: "{}\n"}, err
	}
	return list.Policies[0], nil
}

// PolicyList is a page of an organisation's policies, newest first.
type PolicyList struct {
	Policies   []PolicyVersion `json:"policies"`
	NextCursor string          `json:"next_cursor"`
}

// Policies lists every policy that an organisation has had.
func (r *Registry) Policies(ctx context.Context, actor Actor, org string, page Page) (list PolicyList, err error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return list, err
	}
	below, err := page.number(math.MaxInt32)
	if err != nil {
		return list, err
	}
	policies, err := r.store.Policies(ctx, org, below, page.size()+1)
	list.Policies, list.NextCursor = trim(policies, page, func(p PolicyVersion) string { return strconv.Itoa(p.Version) })
	return list, err
}

// compilePolicy turns a stored policy into rules. One that this release cannot
// read denies everything, since skipping it would allow what it forbids.
func compilePolicy(org Organization) *trust.Policy {
	if org.PolicyVersion == 0 {
		return new(trust.Policy)
	}
	compiled, err := policy.Parse(org.PolicyText)
	if err != nil {
		return &trust.Policy{Rules: unreadablePolicy{err}}
	}
	return compiled
}

type unreadablePolicy struct{ err error }

func (u unreadablePolicy) Evaluate(trust.Subject) []trust.Finding {
	return []trust.Finding{{Verdict: trust.Deny, Reason: trust.Reason{Code: trust.ReasonRuleFailed, Message: "The stored policy cannot be read: " + u.err.Error()}}}
}
