package reviewer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// reviewedFlags name servers, and say what of them the admin has reviewed. With no
// flag each review is shown and the admin is asked.
type reviewedFlags struct {
	Servers  []string `arg:"" optional:"" name:"server" help:"A server's id, name or endpoint."`
	Digest   []string `group:"What you reviewed" xor:"reviewed" placeholder:"DIGEST" help:"Each server's digest, whole or as its first 12 hex digits. It covers no reported facts."`
	Reported []string `group:"What you reviewed" xor:"facts" placeholder:"ID" help:"A fact that hosts reported, by the id that show gives. Repeatable."`
	From     string   `group:"What you reviewed" xor:"reviewed,facts" placeholder:"FILE" help:"Saved output of queue --json or show --json: the servers that you name, or else all in it."`
	Yes      bool     `group:"What you reviewed" xor:"reviewed" short:"y" help:"Do not ask: take whatever is current, with the reported facts that wait."`
}

func (f *reviewedFlags) asks() bool { return len(f.Digest) == 0 && f.From == "" && !f.Yes }

// choosesFacts reports whether a ruling is on the reported facts that --reported names,
// in place of all that wait.
func (f *reviewedFlags) choosesFacts() bool { return len(f.Digest)+len(f.Reported) > 0 }

// reviews returns the review of each server: the saved one, or else the current one. It
// checks every flag first, so that a mistyped name or digest leaves no work half done.
func (f *reviewedFlags) reviews(ctx context.Context, registry *remote.Flags, out *terminal.Printer) ([]v1.Review, error) {
	ids, err := f.serverIDs(ctx, registry)
	switch {
	case err != nil:
		return nil, err
	case f.From != "":
		return savedReviews(f.From, ids)
	case len(ids) == 0:
		return nil, errors.New("name a server, or a saved queue with --from")
	}
	reviews := make([]v1.Review, len(ids))
	for i, id := range ids {
		review, err := registry.Client().Review(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
		switch digest := review.Reviewed.Digest; {
		case f.asks() && !out.Interactive():
			return nil, fmt.Errorf("say what you reviewed with --digest (that of %s is now %s) or --from, or go ahead unseen with --yes", id, digest.Short())
		case len(f.Digest) > 0 && !namesFingerprint(f.Digest, digest):
			return nil, fmt.Errorf("the server's digest is now %s: see what changed with `carded show %s`", digest.Short(), id)
		}
		reviews[i] = review
	}
	return reviews, f.checkReported(reviews)
}

func (f *reviewedFlags) serverIDs(ctx context.Context, registry *remote.Flags) (ids []string, err error) {
	for _, reference := range f.Servers {
		id, err := registry.ServerID(ctx, reference)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", withoutQuery(reference), err)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// withoutQuery keeps a credential in a URL out of an error.
func withoutQuery(reference string) string {
	if pattern, err := card.ParsePattern(reference); err == nil {
		return pattern.WithoutQuery()
	}
	return reference
}

// checkReported fails unless each --reported names a fact in one of the reviews.
func (f *reviewedFlags) checkReported(reviews []v1.Review) error {
	var named []v1.ReportedFact
	for _, review := range reviews {
		named = slices.Concat(named, f.named(review.Reported), f.named(review.Refused))
	}
	for _, name := range f.Reported {
		if !slices.ContainsFunc(named, func(fact v1.ReportedFact) bool { return namesFingerprint([]string{name}, fact.ID) }) {
			return fmt.Errorf("no reported fact %s waits for review; `carded show` lists those that do", card.Quote(name))
		}
	}
	return nil
}

// named returns those of the facts that --reported names.
func (f *reviewedFlags) named(facts []v1.ReportedFact) []v1.ReportedFact {
	return slices.DeleteFunc(slices.Clone(facts), func(fact v1.ReportedFact) bool { return !namesFingerprint(f.Reported, fact.ID) })
}

func namesFingerprint(names []string, f card.Fingerprint) bool {
	return slices.Contains(names, f.String()) || slices.Contains(names, f.Short())
}

// request returns the approval that a review offers, with the reported facts that the
// flags choose. Its Reviewed is what a rejection names too.
func (f *reviewedFlags) request(review v1.Review) v1.ApprovalRequest {
	request := review.Approval()
	if !f.choosesFacts() {
		return request
	}
	request.Reported = nil
	for _, fact := range f.named(review.Reported) {
		request.Reported = append(request.Reported, fact.ID)
	}
	for _, fact := range f.named(review.Refused) {
		request.TakeUp(fact)
	}
	return request
}
