package v1

import (
	"github.com/go-json-experiment/json/jsontext"
)

// MaxImportBatch is the most URLs and entries that one import request may hold.
const MaxImportBatch = 1000

// ImportRequest is a batch of origins, or of another registry's entries.
type ImportRequest struct {
	Org     string           `json:"org,omitempty" doc:"The only organisation to see them; by default the caller's or, for an operator, all."`
	URLs    []string         `json:"urls,omitempty" doc:"Sites, cards or endpoints to register."`
	Source  string           `json:"source,omitempty" doc:"The URL of the registry that the entries come from."`
	Entries []jsontext.Value `json:"entries,omitempty" doc:"Items of its /v0.1/servers, as it gave them."`
}

// ImportCounts counts what an import did.
type ImportCounts struct {
	OriginsAdded      int `json:"origins_added"`
	OriginsKnown      int `json:"origins_known"`
	ListingsAdded     int `json:"listings_added"`
	ListingsChanged   int `json:"listings_changed"`
	ListingsUnchanged int `json:"listings_unchanged"`
	ListingsEnded     int `json:"listings_ended"`
}

// Add counts another batch in.
func (c *ImportCounts) Add(other ImportCounts) {
	c.OriginsAdded += other.OriginsAdded
	c.OriginsKnown += other.OriginsKnown
	c.ListingsAdded += other.ListingsAdded
	c.ListingsChanged += other.ListingsChanged
	c.ListingsUnchanged += other.ListingsUnchanged
	c.ListingsEnded += other.ListingsEnded
}

// Changed reports whether the import made any difference.
func (c *ImportCounts) Changed() bool {
	return c.OriginsAdded+c.ListingsAdded+c.ListingsChanged+c.ListingsEnded > 0
}

// ImportResult is the outcome of one batch.
type ImportResult struct {
	ImportCounts
	// Rejected are the items that could not be read, or only in part. The rest are imported.
	Rejected []SkippedItem `json:"rejected"`
}

// SkippedItem is an item of a batch that was left out.
type SkippedItem struct {
	Index   int    `json:"index" doc:"Its place in the batch: the URLs from 0, and then the entries."`
	Message string `json:"message"`
}
