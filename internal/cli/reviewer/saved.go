package reviewer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/textfile"
)

// maxSavedBytes is room for a queue of many thousand servers.
const maxSavedBytes = 1 << 30

// savedReviews returns the reviews in a file: those of the given servers or, with none, all.
func savedReviews(path string, ids []string) ([]v1.Review, error) {
	reviews, err := readSaved(path)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(reviews, func(review v1.Review) bool { return review.Server.ID == id }) {
			return nil, fmt.Errorf("%s does not show %s", path, id)
		}
	}
	reviews = slices.DeleteFunc(reviews, func(review v1.Review) bool { return len(ids) > 0 && !slices.Contains(ids, review.Server.ID) })
	for _, review := range reviews {
		if err := checkSaved(review); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", path, review.Server.ID, err)
		}
	}
	return reviews, nil
}

// readSaved reads the output of queue --json or show --json. It passes over what
// is only wanted, since that is no server yet.
func readSaved(path string) ([]v1.Review, error) {
	text, err := textfile.Read(path, maxSavedBytes)
	if err != nil {
		return nil, err
	}
	var saved struct {
		shownServer
		Items []v1.Review `json:"items"`
	}
	switch err := json.Unmarshal(text, &saved); {
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", path, err)
	case saved.Items == nil && (saved.ID == "" || saved.Digest.IsZero()):
		return nil, fmt.Errorf("%s is not the output of `carded queue --json` or `carded show --json`", path)
	case saved.Items == nil:
		// A script reads, and may edit, the members at the top, so those are what the file shows.
		saved.Review.Server, saved.Review.Reported = &saved.Server, saved.Reported
		return []v1.Review{saved.Review}, nil
	}
	return slices.DeleteFunc(saved.Items, func(review v1.Review) bool { return review.Server == nil }), nil
}

// checkSaved refuses a summary that is no review, whose missing terms would mean all
// tools for ever, and a review that was edited to show less than a ruling would settle.
func checkSaved(review v1.Review) error {
	reviewed, shown := review.Reviewed, map[card.Fingerprint]bool{}
	for _, fact := range review.Reported {
		shown[fact.ID] = true
	}
	switch {
	case reviewed.LastRuling == "":
		return errors.New("the file does not hold its whole review: save it again, with an admin's token")
	case reviewed.ServerID != review.Server.ID || reviewed.Digest != review.Server.Digest,
		slices.ContainsFunc(reviewed.Reported, func(id card.Fingerprint) bool { return !shown[id] }):
		return errors.New(`the file does not show all that its member "reviewed" names: save it again, or use --digest and --reported`)
	}
	return nil
}
