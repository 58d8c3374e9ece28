package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/textfile"
)

// maxListBytes is room for a million URLs.
const maxListBytes = 64 << 20

func (c *Import) fromFile(ctx context.Context, imp *importer) error {
	text, err := textfile.Read(c.Source, maxListBytes)
	if err != nil {
		return err
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
	list, err := newURLList(lines)
	if err != nil {
		return fmt.Errorf("%s, %w", c.Source, err)
	}
	var urls, places []string
	for i := 0; i < len(lines); {
		place := fmt.Sprintf("line %d", i+1)
		line, count := list.next(lines[i:])
		i += count
		if url, err := list.read(line); err != nil {
			imp.reject(place, err.Error())
		} else if url != "" {
			urls, places = append(urls, url), append(places, place)
		}
	}
	if len(urls) == 0 && len(imp.total.Rejected) == 0 {
		return fmt.Errorf("%s holds no URL", c.Source)
	} else if len(urls) == 0 {
		return nil
	}
	imp.showProgress(len(urls))
	for batch := range slices.Chunk(urls, v1.MaxImportBatch) {
		if err := imp.send(ctx, v1.ImportRequest{URLs: batch}, func(i int) string { return places[i] }); err != nil {
			return err
		}
		places = places[len(batch):]
	}
	return nil
}
