// Package policies keeps each organisation's policies, and tries drafts out.
package policies

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/review"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/policy"
)

// Policies reads and replaces policies.
type Policies struct {
	store   *store.Store
	view    *view.View
	gate    *access.Gate
	watcher *review.Watcher
	log     *slog.Logger
	// background carries work that must go on when its caller hangs up.
	background context.Context
}

// New returns the policies in a database. The context ends when the registry stops.
func New(background context.Context, db *store.Store, v *view.View, gate *access.Gate, watcher *review.Watcher, log *slog.Logger) *Policies {
	return &Policies{db, v, gate, watcher, log, background}
}

// Change is a policy to put in force.
type Change struct {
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
		return nil, errors.Join(failure.New(failure.Invalid, "the policy is refused: %v", err), err)
	}
	return parsed, nil
}

// Set checks a policy and puts it in force, for every server at once.
func (p *Policies) Set(ctx context.Context, actor access.Actor, org string, change Change) (v1.PolicyVersion, error) {
	if err := p.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.PolicyVersion{}, err
	}
	if _, err := parsePolicy(change.Text); err != nil {
		return v1.PolicyVersion{}, err
	}
	text, err := textfile.Decode(change.Text)
	if err = errors.Join(err, failure.CheckText("note", change.Note, false)); err != nil {
		return v1.PolicyVersion{}, err
	}
	stored := v1.PolicyVersion{Text: string(text), ChangedBy: actor.Name, ChangedAt: p.view.Now(), Note: change.Note}
	err = p.view.Write(ctx, func(tx *store.Tx) (err error) {
		if stored.Version, err = tx.AddPolicy(ctx, org, store.PolicyVersion(stored)); err != nil {
			return err
		}
		if change.Replaces != nil && *change.Replaces != stored.Version-1 {
			return failure.New(failure.Conflict, "someone has changed the policy since: it is now at version %d", stored.Version-1)
		}
		return trail.Record(tx, p.view.Now(), actor, trail.Act{Org: org, Action: "policy.changed", Subject: "policy", Note: change.Note}, stored)
	})
	if err != nil {
		return stored, err
	}
	// The policy is in force whatever happens here. The next crawls make up for it.
	if err := p.watcher.Reconsider(p.background, org); err != nil {
		p.log.Warn("cannot apply automatic approval to every server", "error", err)
	}
	return stored, nil
}

// Current returns an organisation's current policy.
func (p *Policies) Current(ctx context.Context, actor access.Actor, org string) (v1.PolicyVersion, error) {
	list, err := p.List(ctx, actor, org, paging.Page{Limit: 1})
	if err != nil || len(list.Policies) == 0 {
		return v1.PolicyVersion{Text: "{}\n"}, err
	}
	return list.Policies[0], nil
}

// Monitors reports whether an organisation's policy only monitors. Its hosts can tell as much.
func (p *Policies) Monitors(org string) (monitors bool) {
	_ = p.view.Read(p.view.Now(), func(s *view.State) error { // a view that is not current decides nothing
		monitors = s.Catalog.Policy(org).Monitor
		return nil
	})
	return monitors
}

// Version returns one of an organisation's policies. Version 0 is the empty one that it started with.
func (p *Policies) Version(ctx context.Context, actor access.Actor, org string, number int) (v1.PolicyVersion, error) {
	list, err := p.List(ctx, actor, org, paging.Page{Cursor: strconv.Itoa(number + 1), Limit: 1})
	switch {
	case err != nil || number == 0:
		return v1.PolicyVersion{}, err
	case len(list.Policies) == 0 || list.Policies[0].Version != number:
		return v1.PolicyVersion{}, failure.NoSuch("version of the policy")
	}
	return list.Policies[0], nil
}

// List lists every policy that an organisation has had.
func (p *Policies) List(ctx context.Context, actor access.Actor, org string, page paging.Page) (list v1.PolicyList, err error) {
	if err := p.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return list, err
	}
	below, err := page.Number(math.MaxInt32)
	if err != nil {
		return list, err
	}
	policies, err := p.store.Policies(ctx, org, below, page.Size()+1)
	list.Policies, list.NextCursor = paging.Trim(paging.Map(policies, versionOf), page, func(v v1.PolicyVersion) string { return strconv.Itoa(v.Version) })
	return list, err
}

func versionOf(row store.PolicyVersion) v1.PolicyVersion { return v1.PolicyVersion(row) }
