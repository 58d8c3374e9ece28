package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/registry"
)

type importCmd struct {
	Source string   `arg:"" help:"A file with one URL or domain on each line, or the base URL of another registry's v0.1 API."`
	Header []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for that registry. Repeatable."`
	clientFlags
}

// maxListBytes is room for a million URLs.
const maxListBytes = 64 << 20

// importer sends batches, and adds up their results.
type importer struct {
	flags    *clientFlags
	progress *progressbar.ProgressBar
	total    importTotal
}

type importTotal struct {
	registry.ImportCounts
	// Rejected says for each item where it stood, as a person would look for it.
	Rejected []string `json:"rejected"`
}

func (c *importCmd) Run(ctx context.Context, out *printer) error {
	bar := progressbar.NewOptions(-1, progressbar.OptionSetWriter(out.err), progressbar.OptionSetVisibility(isTerminal(out.err)),
		progressbar.OptionSetDescription("Importing"), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
		progressbar.OptionThrottle(100*time.Millisecond))
	imp := &importer{flags: &c.clientFlags, progress: bar}
	var err error
	if strings.Contains(c.Source, "://") {
		err = c.fromRegistry(ctx, imp)
	} else {
		err = c.fromFile(ctx, imp)
	}
	_ = bar.Finish() // the bar is only decoration

	total := imp.total
	if err != nil && total.OriginsAdded+total.ListingsAdded+total.ListingsChanged == 0 {
		return err
	}
	printErr := out.result(c.jsonFlag, total, func() {
		for _, rejection := range total.Rejected {
			out.warnf("rejected: %s", rejection)
		}
		out.linef("Origins: %d added, %d already known. New ones are crawled in the background.", total.OriginsAdded, total.OriginsKnown)
		if total.ListingsAdded+total.ListingsChanged+total.ListingsUnchanged > 0 {
			out.linef("Unconfirmed listings: %d added, %d changed, %d unchanged.", total.ListingsAdded, total.ListingsChanged, total.ListingsUnchanged)
		}
	})
	switch {
	case err != nil:
		return fmt.Errorf("%w; run the import again, which adds nothing twice", err)
	case printErr == nil && len(total.Rejected) > 0:
		return exitStatus(exitNo)
	}
	return printErr
}

// send imports one batch. place says where an item of it stood in the source.
func (imp *importer) send(ctx context.Context, batch registry.ImportRequest, place func(index int) string) error {
	batch.Org = imp.flags.Org
	result, err := retry(ctx, func() (registry.ImportResult, error) {
		return post[registry.ImportResult](ctx, imp.flags, "/v1/imports", batch)
	})
	if err != nil {
		return err
	}
	total := &imp.total
	total.Add(result.ImportCounts)
	for _, rejection := range result.Rejected {
		total.Rejected = append(total.Rejected, place(rejection.Index)+": "+rejection.Message)
	}
	_ = imp.progress.Add(len(batch.URLs) + len(batch.Entries))
	return nil
}

func (c *importCmd) fromFile(ctx context.Context, imp *importer) error {
	text, err := textfile.Read(c.Source, maxListBytes)
	if err != nil {
		return err
	}
	var urls []string
	var lines []int
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		if url, err := urlOnLine(line); err != nil {
			imp.total.Rejected = append(imp.total.Rejected, fmt.Sprintf("line %d: %v", i+1, err))
		} else if url != "" {
			urls, lines = append(urls, url), append(lines, i+1)
		}
	}
	imp.progress.ChangeMax(max(len(urls), 1))
	for start := 0; start < len(urls); start += registry.MaxImportBatch {
		batch := registry.ImportRequest{URLs: urls[start:min(start+registry.MaxImportBatch, len(urls))]}
		if err := imp.send(ctx, batch, func(i int) string { return fmt.Sprintf("line %d", lines[start+i]) }); err != nil {
			return err
		}
	}
	return nil
}

// urlOnLine returns the URL on a line of a list, or "" if the line is blank or a
// comment. The line may be a spreadsheet's row with one cell filled.
func urlOnLine(line string) (string, error) {
	words := strings.Fields(line)
	if comment := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(strings.TrimLeft(word, `"`), "#") }); comment >= 0 {
		words = words[:comment]
	}
	url := strings.Trim(strings.Join(words, " "), `"',; `)
	switch {
	case url == "" || strings.EqualFold(url, "url"):
		return "", nil
	case strings.ContainsAny(url, ` "`) || strings.Count(url, "://") > 1 && !strings.Contains(url, "?") || !strings.ContainsAny(url, ".:"):
		return "", errors.New("want one URL or domain on each line")
	}
	return url, nil
}
