package admin

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/headerflag"
	"github.com/carded-mcp/carded/internal/mcpregistry"
)

func (c *Import) fromRegistry(ctx context.Context, imp *importer) error {
	header, err := headerflag.Parse(c.Header)
	if err != nil {
		return err
	}
	from, err := mcpregistry.At(c.Source, header)
	if err != nil {
		return err
	}
	imp.showProgress(unknownLength)
	for page, err := range from.Pages(ctx) {
		if err != nil {
			return err
		}
		if err := imp.sendPage(ctx, from.URL(), page.Number, page.Entries); err != nil {
			return err
		}
	}
	return nil
}

// maxEntryBytes is a hundred times the size of a large entry. A batch ends once
// it is larger than that too, so no request comes near the registry's limit.
const maxEntryBytes = 1 << 20

// sendPage keeps back the entries for which the registry would refuse a whole batch.
func (imp *importer) sendPage(ctx context.Context, from string, number int, entries []jsontext.Value) error {
	batch, size := v1.ImportRequest{Source: from}, 0
	var places []string
	for i, entry := range entries {
		switch place := fmt.Sprintf("page %d, entry %d", number, i+1); {
		case len(entry) > maxEntryBytes:
			imp.reject(place, "the entry is larger than 1 MiB")
		case !entry.IsValid():
			imp.reject(place, "the entry repeats a key, or is not UTF-8")
		default:
			batch.Entries, places, size = append(batch.Entries, []byte(entry)), append(places, place), size+len(entry)
		}
		if len(places) == v1.MaxImportBatch || size > maxEntryBytes || i == len(entries)-1 {
			if err := imp.send(ctx, batch, func(i int) string { return places[i] }); err != nil {
				return err
			}
			batch.Entries, places, size = nil, nil, 0
		}
	}
	return nil
}
