package packages

import (
	"cmp"
	"context"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/store"
)

// settlement brings one locked server in line with what an index says of one package.
type settlement struct {
	packages *Packages
	*edit
	q   *inquiry
	now time.Time
	// keepsListed means that no newer release may take the place of the listed one.
	keepsListed     bool
	listingsChanged bool

	approved []approval
	// unfinished means that there may be more to do later, even if nothing changes.
	unfinished bool
}

func (s *settlement) settle(ctx context.Context) (err error) {
	if s.approved, err = s.approvals(ctx, s.q.ID); err != nil {
		return err
	}
	listed, followed := packageOf(s.server.Summary)
	followed = followed && listed.ID == s.q.ID
	if !followed && len(s.approved) == 0 {
		s.tx.UnwatchPackage(s.q.ID, s.server.ID)
		return nil
	}
	top, ripe := s.surface, false
	if followed && listed.Pinned() {
		if ripe, err = s.isRipe(ctx); err != nil {
			return err
		}
	}
	carried, ofApproved, err := s.holdApproved(ctx)
	if err != nil {
		return err
	}
	s.list(top) // the versions that approvals move to go beneath it
	if !followed {
		return s.store(ctx, carried, s.server.Watch.Problem)
	}

	s.server.Watch.Checked, s.server.SeenAt = true, s.now
	var ofListed *index.Error
	if listed.IsDigest() { // it stays on digests, which a list of versions does not give
		s.server.Watch.Follows = cmp.Or(s.server.Watch.Follows, "latest")
	}
	if listed.Pinned() {
		if ofListed, err = s.refresh(listed, ripe); err != nil {
			return err
		}
	} else {
		s.server.Watch.Follows = followOf(listed)
		_, ofListed = s.q.listed(s.server.Watch.Follows)
	}
	switch {
	case ofListed == nil:
		s.server.OutdatedAt, s.server.Watch.Gone = time.Time{}, false
	case ofListed.Missing() || ofListed.Problem.Code == problemTakenBack:
		s.server.Watch.Gone = true
	}
	// Only what is wrong with the listed release may keep the policy from approving it.
	if err := s.store(ctx, carried, problemOf(ofListed)); err != nil {
		return err
	}
	ofNewest, err := s.advance(ctx, listed)
	if err != nil {
		return err
	}
	s.server.Watch.Problem = cmp.Or(s.server.Watch.Problem, problemOf(ofNewest), problemOf(ofApproved))
	return s.save(ctx)
}

// store saves the server, carries its approvals over, and lets the policy and the alerts see
// it with a problem that is not saved yet.
func (s *settlement) store(ctx context.Context, carried map[int]store.NewVersion, problem card.Problem) error {
	if err := s.save(ctx); err != nil {
		return err
	}
	if len(carried) > 0 {
		if err := s.watcher.Carry(ctx, s.tx, access.Actor{Name: actorName}, s.server, carried); err != nil {
			return err
		}
	}
	s.server.Watch.Problem = problem
	return s.react(ctx)
}

func (s *settlement) isRipe(ctx context.Context) (bool, error) {
	baseline, err := s.baseline(ctx)
	return s.watcher.Upgrade(s.server, baseline).IsRipe(s.now), err
}

func problemOf(failed *index.Error) card.Problem {
	if failed == nil {
		return card.Problem{}
	}
	return failed.Problem
}
