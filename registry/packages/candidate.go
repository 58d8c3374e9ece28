package packages

import (
	"context"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// patience is how long a candidate that is old enough keeps its place while it waits for a probe.
const patience = 24 * time.Hour

// advance makes the newest release that fits the server's candidate, if it may take the
// place of the listed one. It returns why that release could not be read.
func (s *settlement) advance(ctx context.Context, listed launch.Package) (*index.Error, error) {
	baseline, err := s.baseline(ctx)
	if err != nil {
		return nil, err
	}
	upgrade := s.watcher.Upgrade(s.server, baseline)
	s.unfinished = s.unfinished || upgrade.Automatic || s.keepsListed || awaitsRuling(s.server, baseline) && s.mayYetBeVerified()
	newest, failed := s.q.listed(s.server.Watch.Follows)
	if failed != nil {
		return failed, nil
	}
	release := s.q.at(newest.Version)
	// Without this a package that releases daily would never have a candidate that is old enough.
	ripening := upgrade.Automatic && s.now.Before(upgrade.At.Add(patience))
	if isSame(release, listed) || ripening || s.keepsListed || s.isAdminsChoice(listed, baseline) || !s.isNews(release, newest, baseline) {
		return nil, nil
	}
	if ruled, err := s.wasRuledOn(ctx, release); err != nil || ruled {
		return nil, err
	}
	bare, err := onRelease(s.server.Summary, release, nil)
	if err != nil {
		return &index.Error{Problem: card.Problem{Code: index.ProblemBadDocument, Message: "the newest release cannot be listed: " + err.Error()}}, nil
	}
	if s.isRevoked(bare.Surface) {
		return nil, nil
	}
	facts, failed := s.q.release(release.Version)
	if failed != nil {
		return failed, nil
	}
	s.list(bare.WithRelease(facts), bare.document)
	s.server.Watch.Found, s.server.Watch.Gone, s.server.Watch.Problem = true, false, card.Problem{}
	s.noteReading(facts)
	return nil, s.finish(ctx)
}

// mayYetBeVerified reports whether the listed release could gain a provenance with no change
// to what the index lists: a trust root may turn up, and an image is signed after it is pushed.
func (s *settlement) mayYetBeVerified() bool {
	status := s.server.Signature.Status
	return status == card.Unverifiable || status == card.Unsigned && s.q.isImage()
}

// isAdminsChoice reports whether what the server lists must stay until an admin acts.
func (s *settlement) isAdminsChoice(listed launch.Package, baseline *trust.Baseline) bool {
	server := s.server
	switch {
	case slices.ContainsFunc(server.Rejections, func(r trust.Rejection) bool { return r.Withdrawn }):
		return true // it is no longer used
	case listed.Pinned():
		return !server.Watch.Found && !isRuledOn(server)
	case isRuledOn(server):
		return server.Rejection(server.Owner) != nil || baseline.AllowUnpinned
	}
	return server.ToolsKnown // the admin has probed it
}

// isRuledOn reports whether the owner has approved or rejected what a server lists now.
func isRuledOn(server *trust.Server) bool {
	baseline := server.Baseline(server.Owner)
	return baseline != nil && baseline.Digest == server.Digest || server.Rejection(server.Owner) != nil
}

// isNews reports whether a release is newer than all that are approved. A prerelease is no news
// unless the followed tag points to it, nor is an image that is known by another tag or its digest.
func (s *settlement) isNews(release launch.Package, newest index.Version, baseline *trust.Baseline) bool {
	isIt := func(known *card.Release) bool {
		return s.q.isImage() && known != nil && slices.Equal(known.Content, newest.Content)
	}
	if !release.Pinned() || release.IsPrerelease() && !s.q.isTagged(s.server.Watch.Follows, release.Version) {
		return false
	}
	if isIt(s.server.Release) || slices.ContainsFunc(s.approved, func(a approval) bool { return isIt(a.facts) }) {
		return false
	}
	return baseline == nil || !slices.ContainsFunc(baseline.Releases(), func(r trust.ApprovedRelease) bool {
		return r.ID == release.ID && release.Precedes(r.Package)
	})
}

// wasRuledOn reports whether a release was ever approved or rejected for the server. Only an
// admin brings back one that was rejected or retired.
func (s *settlement) wasRuledOn(ctx context.Context, release launch.Package) (bool, error) {
	ruled, err := s.tx.RuledLaunches(ctx, s.server.ID)
	return slices.ContainsFunc(ruled, func(l store.Launches) bool {
		pkg, ok := packageOf(card.Summary{Packages: l.Packages, Commands: l.Commands})
		return ok && isSame(pkg, release)
	}), err
}

// isRevoked reports whether the server would be revoked if it listed a surface. A replica in
// doubt takes it to be, for now.
func (s *settlement) isRevoked(surface card.Surface) (revoked bool) {
	server := trust.Server{ID: s.server.ID, Source: s.server.Source, Owner: s.server.Owner, Number: s.server.Number, State: trust.ReleaseState(surface)}
	err := s.packages.view.Read(s.now, func(state *view.State) error {
		revoked = isRevoked(state, &server, s.now)
		return nil
	})
	return revoked || err != nil
}
