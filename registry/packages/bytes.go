package packages

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/store"
)

// otherFiles returns the files of a release that it did not have before, or not like that.
func otherFiles(now, before card.Release) []card.File {
	return slices.DeleteFunc(slices.Clone(now.Content), func(f card.File) bool { return slices.Contains(before.Content, f) })
}

// mayHaveSignedFiles reports whether a signed release has gained files, as one on PyPI can,
// and has changed none.
func mayHaveSignedFiles(before, now card.Release) bool {
	gained := otherFiles(now, before)
	return before.Provenance.Status == card.Valid && len(gained) > 0 && !slices.ContainsFunc(gained, func(f card.File) bool {
		return slices.ContainsFunc(before.Content, func(known card.File) bool { return known.Name == f.Name })
	})
}

// hasSignedFiles is [mayHaveSignedFiles], where the same signer has signed those too.
func hasSignedFiles(before, now card.Release) bool {
	return mayHaveSignedFiles(before, now) && now.Provenance.Status == card.Valid && now.Provenance.Identity() == before.Provenance.Identity()
}

// causeOf starts the key of every revocation for a change to an approved release's bytes.
func causeOf(approved card.Release) string { return "bytes:" + hashOf(approved.Content) + ":" }

func hashOf[T card.File | string](items []T) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, items)))
}

// revokeOtherBytes denies a release in the server's organisation. The key names the bytes, so an
// admin who lifts the revocation accepts those, and no others.
func (s *settlement) revokeOtherBytes(ctx context.Context, a approval, now card.Release) error {
	other := otherFiles(now, *a.facts)
	cause := store.Cause{Key: causeOf(*a.facts) + hashOf(other), Org: s.server.Owner, Package: a.release.String()}
	reason := fmt.Sprintf("The index now has other bytes for this release than were approved: %s.", card.Printable(other[0].Digest))
	if other[0].Name != "" {
		reason = fmt.Sprintf("The index now has a file for this release that was not approved, or not with these bytes: %s.", card.Quote(other[0].Name))
	}
	_, err := s.packages.config.Revoker.RevokeFor(ctx, s.tx, actorName, cause, reason)
	return err
}

// revokeOtherManifest is the same for a release whose bytes stand, while its index has npm install more.
func (s *settlement) revokeOtherManifest(ctx context.Context, a approval, now card.Release) error {
	more := now.InstallsBeyond(*a.facts)
	cause := store.Cause{Key: causeOf(*a.facts) + hashOf(more), Org: s.server.Owner, Package: a.release.String()}
	_, err := s.packages.config.Revoker.RevokeFor(ctx, s.tx, actorName, cause, "The index now gives this release "+more[0]+", which was not approved.")
	return err
}

// liftOtherBytes lifts what those two made, once the release is as it was approved.
func (s *settlement) liftOtherBytes(ctx context.Context, a approval) error {
	made, err := s.tx.AutomaticRevocations(ctx, causeOf(*a.facts), "")
	for i := 0; i < len(made) && err == nil; i++ {
		pkg, _ := launch.ParsePackage(made[i].Package) // we wrote it
		if made[i].Org == s.server.Owner && isSame(pkg, a.release) && !made[i].Overruled {
			_, err = s.packages.config.Revoker.LiftFor(ctx, s.tx, actorName, made[i].Cause, "The index has the release as it was approved again.")
		}
	}
	return err
}
