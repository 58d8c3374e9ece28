package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
)

// MaxImportBatch is the most URLs and entries that one import request may hold.
const MaxImportBatch = 1000

// ImportRequest is a batch of origins, or of another registry's entries.
type ImportRequest struct {
	Org     string            `json:"org,omitempty" doc:"The only organisation to see them; by default the caller's or, for an operator, all."`
	URLs    []string          `json:"urls,omitempty" doc:"Sites, cards or endpoints to register."`
	Source  string            `json:"source,omitempty" doc:"The URL of the registry that the entries come from."`
	Entries []json.RawMessage `json:"entries,omitempty" doc:"Items of its /v0.1/servers, as it gave them."`
}

// ImportCounts counts what an import did.
type ImportCounts struct {
	OriginsAdded      int `json:"origins_added"`
	OriginsKnown      int `json:"origins_known"`
	ListingsAdded     int `json:"listings_added"`
	ListingsChanged   int `json:"listings_changed"`
	ListingsUnchanged int `json:"listings_unchanged"`
}

// Add counts another batch in.
func (c *ImportCounts) Add(other ImportCounts) {
	c.OriginsAdded += other.OriginsAdded
	c.OriginsKnown += other.OriginsKnown
	c.ListingsAdded += other.ListingsAdded
	c.ListingsChanged += other.ListingsChanged
	c.ListingsUnchanged += other.ListingsUnchanged
}

// ImportResult is the outcome of one batch.
type ImportResult struct {
	ImportCounts
	// Rejected are the items that could not be read. The rest are imported.
	Rejected []Rejection `json:"rejected"`
}

// Rejection is an item of a batch that was left out.
type Rejection struct {
	Index   int    `json:"index" doc:"Its place in the batch: the URLs from 0, and then the entries."`
	Message string `json:"message"`
}

// Import registers many origins at once, and never the same one twice.
//
// Anyone can write anything in another registry, so an entry's word counts for
// nothing. Its endpoints become origins, which are then asked themselves. What
// cannot be asked, a package or a template, is kept as an unconfirmed listing.
func (r *Registry) Import(ctx context.Context, actor Actor, request ImportRequest) (result ImportResult, err error) {
	owner := cmp.Or(request.Org, actor.Org)
	if err := r.enter(actor, curate, owner); err != nil {
		return result, err
	}
	if len(request.URLs)+len(request.Entries) > MaxImportBatch {
		return result, errorf(Invalid, "a batch may hold at most %d URLs and entries", MaxImportBatch)
	}
	var batch importBatch
	if len(request.Entries) > 0 {
		source, err := card.ParseAddress(request.Source)
		if err != nil {
			return result, errorf(Invalid, "source: %v", err)
		}
		batch.source = source.Site() + source.Path
	}
	for i, url := range request.URLs {
		batch.reject(i, batch.addOrigin(url))
	}
	for i, entry := range request.Entries {
		batch.reject(len(request.URLs)+i, batch.addEntry(entry))
	}

	err = r.write(ctx, func(tx *store.Tx) error {
		result = ImportResult{Rejected: batch.rejected}
		origins := make([]store.NewOrigin, len(batch.origins))
		for i, origin := range batch.origins {
			origins[i] = newOrigin(origin, owner, r.now())
		}
		if result.OriginsAdded, err = tx.AddOrigins(ctx, origins); err != nil {
			return err
		}
		result.OriginsKnown = len(origins) - result.OriginsAdded
		stored, err := r.storeListings(ctx, tx, owner, batch.source, batch.listings)
		for _, s := range stored {
			switch s.before.Number {
			case 0:
				result.ListingsAdded++
			case s.after.Number:
				result.ListingsUnchanged++
			default:
				result.ListingsChanged++
			}
		}
		if err != nil || result.OriginsAdded+result.ListingsAdded+result.ListingsChanged == 0 {
			return err
		}
		return record(r, tx, actor, act{org: owner, action: "origin.imported", subject: batch.source}, result.ImportCounts)
	})
	return result, err
}

type importBatch struct {
	source   string
	origins  []crawler.Origin
	listings []listing
	rejected []Rejection
}

func (b *importBatch) reject(index int, err error) {
	if err != nil {
		b.rejected = append(b.rejected, Rejection{index, err.Error()})
	}
}

func (b *importBatch) addOrigin(url string) error {
	origin, err := crawler.ParseOrigin(url)
	if err == nil {
		b.origins = append(b.origins, origin)
	}
	return err
}

// registryEntry is the part of an item of the v0.1 API that is not the server.
type registryEntry struct {
	Server json.RawMessage `json:"server"`
	Meta   struct {
		Official struct {
			Status   string `json:"status"`
			IsLatest *bool  `json:"isLatest"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

func (b *importBatch) addEntry(raw json.RawMessage) error {
	var entry registryEntry
	if json.Unmarshal(raw, &entry) != nil || entry.Server == nil {
		return errors.New("the entry has no server")
	}
	if latest := entry.Meta.Official.IsLatest; latest != nil && !*latest {
		return nil
	}
	document := listedDocument(b.source, entry.Server)
	reading, err := card.Read(document.URL, b.source, entry.Server)
	if err != nil {
		return err
	}
	if len(reading.Listings) != 1 {
		return errors.New("the entry does not describe one MCP server")
	}
	l := listing{Server: card.Merge(reading.Listings)[0], document: document}
	l.withdrawn = entry.Meta.Official.Status == "deleted"

	var crawlable []string
	for _, endpoint := range l.Endpoints() {
		if address, concrete := endpoint.Pattern().Address(); concrete && !l.withdrawn && b.addOrigin(endpoint.URL) == nil {
			crawlable = append(crawlable, address.String())
		}
	}
	l.Facts = slices.DeleteFunc(l.Facts, func(f card.Fact) bool { return f.Kind == card.KindEndpoint && slices.Contains(crawlable, f.Key) })
	if !slices.ContainsFunc(l.Facts, isWayIn) {
		l.withdrawn = true // nothing is left to list, so a listing made earlier ends
	}
	b.listings = append(b.listings, l)
	if len(reading.Problems) > 0 {
		return fmt.Errorf("%s: %w", card.Quote(l.Name), &reading.Problems[0])
	}
	return nil
}

func isWayIn(f card.Fact) bool {
	return f.Kind == card.KindEndpoint || f.Kind == card.KindPackage || f.Kind == card.KindCommand
}
