package registry

import (
	"context"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Shown names exactly what an admin looked at.
type Shown struct {
	ServerID string           `json:"server_id"`
	Digest   card.Fingerprint `json:"digest" doc:"The digest that was reviewed. It must still be the current one."`
	// Reported are in addition to the reported facts that were approved before.
	Reported []card.Fingerprint `json:"reported,omitempty" doc:"The ids of the facts, reported by hosts, that were reviewed too."`
}

var errChangedSinceShown = errorf(Conflict, "the server has changed since it was shown: review what it is now")

// lockReviewed returns a server with its reviews, and keeps crawls, reports and
// other admins from changing either until the commit.
func lockReviewed(ctx context.Context, tx *store.Tx, id string) (*trust.Server, error) {
	servers, err := tx.LockServers(ctx, id)
	if err != nil {
		return nil, err
	}
	if len(servers) == 0 {
		return nil, noSuch("server")
	}
	return servers[0], tx.AttachReviews(ctx, servers...)
}

// lockShown is [lockReviewed] for a server that must still be as it was shown. It
// also returns the reported facts that were shown with it.
func lockShown(ctx context.Context, tx *store.Tx, org string, shown Shown) (*trust.Server, card.Facts, error) {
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
		err = errorf(Conflict, "a reported fact is not one that this organisation's hosts reported about the server")
	}
	return server, reported, err
}

// reviewDetail is what the audit trail keeps about an approval, a rejection or a
// withdrawal.
type reviewDetail struct {
	trust.Approval
	Name    string `json:"name"`
	Version string `json:"version"`
	// Reported are the reported facts that this act settled.
	Reported card.Facts `json:"reported,omitempty"`
}

var reviewActions = map[trust.Outcome]string{
	trust.Approved: "approval.granted", trust.Rejected: "approval.rejected", trust.Withdrawn: "approval.withdrawn",
}

// addReview stores a review of a locked server's current version, and records it.
func (r *Registry) addReview(tx *store.Tx, actor Actor, server *trust.Server, review trust.Approval, grant trust.Grant, reported card.Facts) (trust.Approval, error) {
	review.ID, review.ServerID, review.Number, review.Digest = newID("apr"), server.ID, server.Number, server.Digest
	review.ApprovedBy, review.ApprovedAt = actor.Name, r.now()
	tx.AddApproval(review, grant)
	return review, record(r, tx, actor, act{review.Org, reviewActions[review.Outcome], server.ID, review.Note},
		reviewDetail{review, server.Name, server.Version, reported})
}
