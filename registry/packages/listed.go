package packages

import (
	"cmp"
	"fmt"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/launch"
)

// problemTakenBack is that of a candidate which the index has, and no longer leads to.
const problemTakenBack = "release_taken_back"

// refresh brings the listed release up to date. It returns why the index does not confirm it.
// One that is ripe is read again, since a dependency may have gained a script while it waited.
func (s *settlement) refresh(release launch.Package, ripe bool) (*index.Error, error) {
	listed, failed := s.q.listed(release.Version)
	approved := approvalOf(s.approved, release)
	switch {
	case s.server.Rejection(s.server.Owner) != nil:
		return failed, nil // a new fact would bring it back into the queue
	case approved != nil && approved.facts != nil:
		facts := *approved.facts
		if failed == nil {
			facts.Deprecated = listed.Deprecated
		} else if s.server.Release != nil {
			facts.Deprecated = s.server.Release.Deprecated
		}
		s.list(s.surface.WithRelease(facts))
		return failed, nil
	case failed != nil:
		return failed, nil
	}

	known, announced := factsOf(s.server.Summary), card.Release{Content: listed.Content}
	if known != nil && !s.mayLearnProvenance(*known, listed) && !ripe && !s.listingsChanged && announced.SameBytes(*known) &&
		s.server.Watch.Problem == (card.Problem{}) {
		return s.takenBack(release), nil
	}
	facts, failed := s.q.release(release.Version)
	if failed != nil {
		return failed, nil
	}
	s.noteReading(facts)
	if known != nil && !facts.SameBytes(*known) {
		return s.takenBack(release), s.startAgain(release, *known, facts)
	}
	if known != nil {
		facts.Provenance = bestProvenance(known.Provenance, facts.Provenance)
		if known.PublishedAt.After(facts.PublishedAt) {
			facts.PublishedAt = known.PublishedAt
		}
	}
	s.list(s.surface.WithRelease(facts))
	return s.takenBack(release), nil
}

// noteReading records that the listed release has just been read whole.
func (s *settlement) noteReading(facts card.Release) {
	if facts.Provenance.Status == card.Valid {
		s.server.Watch.ReadAt = s.now
	}
}

// startAgain lists a candidate anew with other bytes: nobody has run those, and they are new
// now. Unless it has only gained files from its signer, it then needs a person.
func (s *settlement) startAgain(release launch.Package, known, facts card.Release) error {
	bare, err := onRelease(s.server.Summary, release, nil)
	if err != nil {
		return err
	}
	if !hasSignedFiles(known, facts) {
		s.server.Watch.Swapped = facts.Package
	}
	facts.PublishedAt = s.now
	s.list(bare.WithRelease(facts), bare.document)
	return nil
}

// takenBack objects to a candidate that we found, once the tag that led to it leads to an
// older release. That is how a publisher takes back a bad one that cannot be unpublished.
func (s *settlement) takenBack(candidate launch.Package) *index.Error {
	if !s.server.Watch.Found {
		return nil
	}
	newest, failed := s.q.listed(s.server.Watch.Follows)
	if failed != nil {
		return failed
	}
	// Digests have no order, but one that is approved was there before.
	target := s.q.at(newest.Version)
	if wentBack := target.Precedes(candidate) || target.IsDigest() && approvalOf(s.approved, target) != nil; !wentBack {
		return nil
	}
	return &index.Error{Problem: card.Problem{Code: problemTakenBack, Message: fmt.Sprintf("at the index, %s has gone back from %s to %s",
		card.Quote(cmp.Or(s.server.Watch.Follows, "latest")), card.Quote(candidate.Version), card.Quote(newest.Version))}}
}
