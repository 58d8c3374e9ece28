package reviewer

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/textfile"
)

// maxSavedBytes is room for a queue of many thousand servers.
const maxSavedBytes = 256 << 20

// savedCandidates binds servers to what a file showed of them: those with the
// given ids, or with none, all that it holds.
func savedCandidates(ctx context.Context, client *remote.Flags, path string, ids []string) ([]candidate, error) {
	saved, err := readSaved(path)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if !slices.ContainsFunc(saved, func(s v1.Reviewed) bool { return s.ServerID == id }) {
			return nil, fmt.Errorf("%s does not show %s", path, id)
		}
	}
	var all []candidate
	for _, seen := range saved {
		if len(ids) > 0 && !slices.Contains(ids, seen.ServerID) {
			continue
		}
		item, err := fetchReview(ctx, client, seen.ServerID)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", seen.ServerID, err)
		}
		all = append(all, candidate{item, seen})
	}
	return all, nil
}

// readSaved reads the output of queue --json or show --json. It passes over what
// is only wanted, since that is no server yet.
func readSaved(path string) ([]v1.Reviewed, error) {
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
		saved.Items = []v1.Review{{QueueItem: v1.QueueItem{Server: &saved.Server}, Reviewed: saved.Reviewed}}
	}
	var all []v1.Reviewed
	for _, item := range saved.Items {
		if item.Server != nil {
			all = append(all, item.Reviewed)
		}
	}
	return all, nil
}
