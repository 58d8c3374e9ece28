package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/internal/schedule"
	"github.com/carded-mcp/carded/store"
)

// inquiry holds what an index says of one package during one check.
//
// Only a transaction can tell what must be asked, and none may wait for an index. So a
// question without an answer is noted and fails for now, and [Packages.transact] rolls
// back, asks, and runs the transaction again.
type inquiry struct {
	store.PackageCheck
	indexes *index.Indexes
	began   time.Time
	// remembered and listings are by [inquiry.documentOf]. The first are the last check's.
	remembered map[string]index.Memory
	listings   map[string]answer[index.Memory]
	// releases are by version.
	releases map[string]answer[card.Release]
	// open are the questions to ask, and used the listings that a transaction has read.
	open []func(context.Context)
	used map[string]bool
}

type answer[T any] struct {
	value  T
	failed *index.Error
}

func answerOf[T any](value T, err error) answer[T] {
	if err != nil {
		return answer[T]{failed: index.ErrorOf(err)}
	}
	return answer[T]{value: value}
}

// errNotAskedYet never reaches the database, since its transaction is rolled back.
var errNotAskedYet = &index.Error{Problem: card.Problem{Code: index.ProblemUnavailable, Message: "the index has not been asked yet"}}

// inquire starts a check, by asking again for the listings that the last one needed.
func (p *Packages) inquire(ctx context.Context, check store.PackageCheck) (*inquiry, error) {
	q := &inquiry{
		PackageCheck: check, indexes: p.config.Indexes, began: time.Now(),
		listings: map[string]answer[index.Memory]{}, releases: map[string]answer[card.Release]{},
	}
	if check.Memory != nil {
		if err := json.Unmarshal(check.Memory, &q.remembered); err != nil {
			return nil, fmt.Errorf("read the notes on %s: %w", check.ID, err)
		}
	}
	for document := range q.remembered {
		q.wantListing(document)
	}
	if !q.isImage() {
		q.wantListing("")
	}
	return q, q.ask(ctx)
}

// ask puts the open questions. It fails only if we stopped, which is not the index's fault.
func (q *inquiry) ask(ctx context.Context) error {
	limited, cancel := context.WithDeadline(ctx, q.began.Add(crawler.MaxDuration))
	defer cancel()
	for _, question := range q.open {
		question(limited)
	}
	q.open = nil
	return ctx.Err()
}

var errOpenQuestions = errors.New("the index must be asked first")

// transact commits the first run of do that has all the answers that it needs. The inquiry
// may be nil.
func (p *Packages) transact(ctx context.Context, q *inquiry, do func(*store.Tx) error) error {
	if q == nil {
		return p.store.Write(ctx, do)
	}
	for {
		q.used = map[string]bool{}
		err := p.store.Write(ctx, func(tx *store.Tx) error {
			if err := do(tx); err != nil || len(q.open) == 0 {
				return err
			}
			return errOpenQuestions
		})
		if !errors.Is(err, errOpenQuestions) {
			return err
		}
		if err := q.ask(ctx); err != nil {
			return err
		}
	}
}

func (q *inquiry) at(version string) launch.Package {
	return launch.Package{ID: q.ID, Version: version}
}

func (q *inquiry) isImage() bool { return isImage(q.at("")) }

// documentOf names the listing that tells of a version. An image has one for each tag.
func (q *inquiry) documentOf(version string) string {
	if q.isImage() {
		return version
	}
	return ""
}

func (q *inquiry) wantListing(document string) {
	if _, wanted := q.listings[document]; wanted {
		return
	}
	q.listings[document] = answer[index.Memory]{failed: errNotAskedYet}
	q.open = append(q.open, func(ctx context.Context) {
		q.listings[document] = answerOf(q.indexes.Check(ctx, q.at(document), q.remembered[document]))
	})
}

// listed returns what the index lists of the release that a version, tag or range leads to.
func (q *inquiry) listed(version string) (index.Version, *index.Error) {
	pkg := q.at(version)
	if pkg.IsDigest() {
		return index.Version{Version: version, Content: []card.File{{Digest: version}}}, nil
	}
	if q.isImage() && pkg.Pinned() {
		// The list of an image's versions has the digests of the latest ones.
		if found, failed := q.listedIn("", pkg); failed != nil || len(found.Content) > 0 {
			return found, failed
		}
	}
	return q.listedIn(q.documentOf(version), pkg)
}

func (q *inquiry) listedIn(document string, pkg launch.Package) (index.Version, *index.Error) {
	q.wantListing(document)
	q.used[document] = true
	if failed := q.listings[document].failed; failed != nil {
		return index.Version{}, failed
	}
	found := answerOf(q.listings[document].value.Resolve(pkg))
	return found.value, found.failed
}

// isTagged reports whether a tag of an npm package, by default latest, points to a version.
func (q *inquiry) isTagged(tag, version string) bool {
	return q.listings[""].value.Tags[cmp.Or(tag, "latest")] == version
}

// release returns the facts of one release, read from its archive.
func (q *inquiry) release(version string) (card.Release, *index.Error) {
	if _, wanted := q.releases[version]; !wanted {
		q.releases[version] = answer[card.Release]{failed: errNotAskedYet}
		q.open = append(q.open, func(ctx context.Context) {
			q.releases[version] = answer[card.Release]{failed: q.pause()}
			if q.pause() == nil {
				q.releases[version] = answerOf(q.indexes.Release(ctx, q.at(version)))
			}
		})
	}
	return q.releases[version].value, q.releases[version].failed
}

// failuresOf leaves out the errors that only say what the index does not have.
func failuresOf[T any](answers map[string]answer[T]) (all []*index.Error) {
	for answer := range maps.Values(answers) {
		if answer.failed != nil && answer.failed != errNotAskedYet && !answer.failed.Missing() {
			all = append(all, answer.failed)
		}
	}
	return all
}

// pause returns the error by which the index asked for the longest pause, or nil.
func (q *inquiry) pause() (longest *index.Error) {
	for _, failed := range slices.Concat(failuresOf(q.listings), failuresOf(q.releases)) {
		if failed.RetryAfter > 0 && (longest == nil || failed.RetryAfter > longest.RetryAfter) {
			longest = failed
		}
	}
	return longest
}

func (q *inquiry) outcome(now time.Time) schedule.Outcome {
	ofListings, ofReleases := failuresOf(q.listings), failuresOf(q.releases)
	outcome := schedule.Outcome{Failed: len(ofListings)+len(ofReleases) > 0, Unreachable: len(ofListings) > 0}
	if pause := q.pause(); pause != nil {
		outcome.RetryAt = now.Add(pause.RetryAfter)
	}
	return outcome
}

// memory returns what the next check starts from. A listing that could not be read stays as
// it was, and one that the index does not have is empty.
func (q *inquiry) memory() map[string]index.Memory {
	memory := map[string]index.Memory{}
	for document, listing := range q.listings {
		memory[document] = listing.value
		if listing.failed != nil && !listing.failed.Missing() {
			memory[document] = q.remembered[document]
		}
	}
	return memory
}
