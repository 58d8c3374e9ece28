package review

import (
	"context"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

var errChangedSinceShown = failure.New(failure.Conflict, "the server has changed since it was shown: review what it is now")

// lockReviewed returns a server with its reviews, and keeps crawls, reports and
// other admins from changing either until the commit.
func lockReviewed(ctx context.Context, tx *store.Tx, id string) (*trust.Server, error) {
	servers, err := tx.LockServers(ctx, id)
	if err != nil {
		return nil, err
	}
	if len(servers) == 0 {
		return nil, failure.NoSuch("server")
	}
	return servers[0], tx.AttachRulings(ctx, servers...)
}

// lockShown is [lockReviewed] for a server that must still be as it was shown. It
// also returns the reported facts that were shown with it.
func lockShown(ctx context.Context, tx *store.Tx, org string, shown v1.Reviewed) (*trust.Server, card.Facts, error) {
	server, err := lockReviewed(ctx, tx, shown.ServerID)
	if err != nil {
		return nil, nil, err
	}
	if server.Digest != shown.Digest {
		return nil, nil, errChangedSinceShown
	}
	if len(shown.Reported) == 0 {
		return server, nil, nil
	}
	wanted := map[card.Fingerprint]bool{}
	for _, id := range shown.Reported {
		wanted[id] = true
	}
	reported, err := tx.ReportedFacts(ctx, org, shown.ServerID, store.ReportPending, store.ReportApproved, store.ReportRejected)
	reported = slices.DeleteFunc(reported, func(f card.Fact) bool { return !wanted[f.ID()] })
	if err == nil && len(reported) < len(wanted) {
		err = failure.New(failure.Conflict, "a reported fact is not one that this organisation's hosts reported about the server")
	}
	return server, reported, err
}

// reviewDetail is what the audit trail keeps about an approval, a rejection or a
// withdrawal.
type reviewDetail struct {
	trust.Ruling
	Name    string `json:"name"`
	Version string `json:"version"`
	// Reported are the reported facts that this act settled.
	Reported card.Facts `json:"reported,omitempty"`
}

var reviewActions = map[trust.Outcome]string{
	trust.Approved: "approval.granted", trust.Rejected: "approval.rejected", trust.Withdrawn: "approval.withdrawn",
}

// addReview stores a review of a locked server's current version, and records it.
func addRuling(tx *store.Tx, now time.Time, actor access.Actor, server *trust.Server, review trust.Ruling, coverage trust.Coverage, reported card.Facts) (trust.Ruling, error) {
	review.ID, review.ServerID, review.Number, review.Digest = ids.New("apr"), server.ID, server.Number, server.Digest
	review.By, review.At = actor.Name, now
	tx.AddRuling(review, coverage)
	return review, trail.Record(tx, now, actor, trail.Act{Org: review.Org, Action: reviewActions[review.Outcome], Subject: server.ID, Note: review.Note},
		reviewDetail{review, server.Name, server.Version, reported})
}
