package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/registry"
)

// maxListBytes is room for a million URLs.
const maxListBytes = 64 << 20

func (c *importCmd) fromFile(ctx context.Context, imp *importer) error {
	text, err := textfile.Read(c.Source, maxListBytes)
	if err != nil {
		return err
	}
	var urls, places []string
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		place := fmt.Sprintf("line %d", i+1)
		if url, err := urlOnLine(line); err != nil {
			imp.reject(place, err.Error())
		} else if url != "" {
			urls, places = append(urls, url), append(places, place)
		}
	}
	if len(urls) == 0 {
		return nil
	}
	imp.showProgress(len(urls))
	for batch := range slices.Chunk(urls, registry.MaxImportBatch) {
		if err := imp.send(ctx, registry.ImportRequest{URLs: batch}, func(i int) string { return places[i] }); err != nil {
			return err
		}
		places = places[len(batch):]
	}
	return nil
}

// urlOnLine returns the URL on a line of a list, or "" if the line is blank, a
// comment or a column's heading. It may be a spreadsheet's row with one cell filled.
func urlOnLine(line string) (string, error) {
	words := strings.Fields(line)
	if comment := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(strings.TrimLeft(word, `"`), "#") }); comment >= 0 {
		words = words[:comment]
	}
	cell := strings.Trim(strings.Join(words, " "), ",;| ")
	url := strings.Trim(cell, `"' `)
	switch {
	case url == "" || strings.EqualFold(url, "url"):
		return "", nil
	case !utf8.ValidString(url) || strings.ContainsFunc(url, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", errors.New("it has an invisible character, or the file is not saved as UTF-8")
	case strings.ContainsAny(url, ` "`) || !strings.ContainsAny(url, ".:"):
		return "", errors.New("want one URL or domain on each line")
	case url == cell && strings.ContainsAny(url, ",;|"):
		// A second column would pass for the end of the path.
		return "", errors.New("want one column; a URL with a comma, semicolon or bar in it goes in quotes")
	}
	origin, err := crawler.ParseOrigin(url)
	return origin.URL, err
}
