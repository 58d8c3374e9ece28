package packages

import (
	"cmp"
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// approval is an approved release, with the version that its approval names.
type approval struct {
	release launch.Package
	number  int
	summary card.Summary
	// facts are nil until an index has told them. From then on only more is learnt.
	facts *card.Release
}

// approvals returns the server's approved releases of a package, in the order of their approval.
func (e *edit) approvals(ctx context.Context, id string) (all []approval, err error) {
	baseline := e.server.Baseline(e.server.Owner)
	if baseline == nil {
		return nil, nil
	}
	add := func(number int, approved card.Summary) {
		if pkg, ok := packageOf(approved); ok && pkg.ID == id && pkg.Pinned() {
			all = append(all, approval{pkg, number, approved, factsOf(approved)})
		}
	}
	for _, earlier := range slices.Backward(baseline.Coverage.Earlier) {
		add(earlier.Number, earlier.State.Summary)
	}
	own := e.surface
	if baseline.Digest != e.server.Digest {
		own, err = e.version(ctx, baseline.Number)
	}
	own.Signatures = baseline.Coverage.Signatures
	add(baseline.Number, trust.ReleaseState(own).Summary)
	return all, err
}

// approvalOf returns the last approval of a release, or nil.
func approvalOf(all []approval, release launch.Package) *approval {
	for i := range slices.Backward(all) {
		if isSame(all[i].release, release) {
			return &all[i]
		}
	}
	return nil
}

// factsOf returns what a server holds of its release, with the provenance, or nil.
func factsOf(server card.Summary) *card.Release {
	if server.Release == nil {
		return nil
	}
	facts := *server.Release
	facts.Provenance = server.Signature
	return &facts
}

// holdApproved holds each approved release against the index. It revokes one that has other
// bytes, and lists a version for each of which more is now known. It returns those by the
// numbers of the approved ones, and the first release that could not be read. One that the
// index no longer has stays as it is.
func (s *settlement) holdApproved(ctx context.Context) (carried map[int]store.NewVersion, failed *index.Error, err error) {
	carried = map[int]store.NewVersion{}
	for i, a := range s.approved {
		if a.facts != nil && a.release.IsDigest() && a.facts.Provenance.Status == card.Valid {
			continue // its bytes cannot change, and nothing is left to learn
		}
		learnt, unread, err := s.holdOne(ctx, a)
		if err != nil {
			return nil, nil, err
		}
		if unread != nil && !unread.Missing() {
			failed = cmp.Or(failed, unread)
		}
		if learnt == nil {
			continue
		}
		approved, err := s.version(ctx, a.number)
		if err != nil {
			return nil, nil, err
		}
		s.approved[i].facts, carried[a.number] = learnt, s.list(approved.WithRelease(*learnt))
	}
	return carried, failed, nil
}

// holdOne returns an approved release's facts if they have grown.
func (s *settlement) holdOne(ctx context.Context, a approval) (learnt *card.Release, unread *index.Error, err error) {
	listed, unread := s.q.listed(a.release.Version)
	if unread != nil {
		return nil, unread, nil
	}
	now := card.Release{Content: listed.Content}
	edited := a.facts != nil && listed.Manifest != a.facts.Manifest
	if a.facts == nil || edited || len(listed.Content) == 0 || s.mayLearnProvenance(*a.facts, listed) || mayHaveSignedFiles(*a.facts, now) {
		var read card.Release
		if read, unread = s.q.release(a.release.Version); unread == nil {
			now = read
		}
	}
	switch {
	case len(now.Content) == 0, a.facts == nil && unread != nil:
		return nil, unread, nil
	case a.facts == nil:
		s.unfinished = s.unfinished || now.Provenance.Status == card.Unverifiable
		return &now, nil, nil
	case !now.SameBytes(*a.facts) && !hasSignedFiles(*a.facts, now):
		s.unfinished = s.unfinished || now.Provenance.Status == card.Unverifiable
		return nil, unread, s.revokeOtherBytes(ctx, a, now)
	case edited && unread != nil:
		return nil, unread, nil
	case edited && len(now.InstallsBeyond(*a.facts)) > 0:
		return nil, nil, s.revokeOtherManifest(ctx, a, now)
	}
	// Whatever else the index now says of the same bytes was not approved, and is not taken in.
	facts := *a.facts
	facts.Content = slices.Concat(facts.Content, otherFiles(now, facts))
	if facts.SameBytes(now) { // a provenance says nothing of a file that has been taken away, and could come back
		facts.Provenance = bestProvenance(facts.Provenance, now.Provenance)
	}
	if len(facts.Content) != len(a.facts.Content) || facts.Provenance.Status != a.facts.Provenance.Status {
		learnt = &facts
	}
	return learnt, unread, s.liftOtherBytes(ctx, a)
}

// mayLearnProvenance reports whether reading a release again could verify what is not verified.
func (s *settlement) mayLearnProvenance(known card.Release, listed index.Version) bool {
	attested := listed.Attested || s.q.isImage() // a registry does not say
	// A trust root may turn up while the index says the same.
	s.unfinished = s.unfinished || attested && known.Provenance.Status == card.Unverifiable
	return attested && known.Provenance.Status != card.Valid
}

// bestProvenance chooses between two findings on the same bytes. What was verified stays
// so, and an index that drops an invalid provenance does not make up for it.
func bestProvenance(known, found card.Signature) card.Signature {
	if known.Status != card.Valid && (found.Status == card.Valid || found.Status == card.Invalid && known.Status != card.Invalid) {
		return found
	}
	return known
}
