package admin

import (
	"encoding/csv"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/carded-mcp/carded/crawler"
)

// urlList reads the lines of a list in order. After a heading that names a column
// "url" among others, they are the rows of a table.
type urlList struct {
	separator       rune
	column, columns int
}

// read returns the URL on a line, or "" for a blank line, a comment or a heading.
func (l *urlList) read(line string) (string, error) {
	switch bare := strings.Trim(line, "\"',;\t "); {
	case bare == "" || strings.HasPrefix(bare, "#") || isURLHeading(bare):
		return "", nil
	case l.columns > 0:
		row := cellsOf(line, l.separator)
		if len(row) != l.columns {
			return "", errors.New("the row does not have as many cells as the heading")
		}
		return checkedURL(row[l.column])
	case l.takeHeading(line):
		return "", nil
	}
	words := strings.Fields(line)
	if comment := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "#") }); comment >= 0 {
		words = words[:comment]
	}
	cell := strings.Trim(strings.Join(words, " "), ",; ")
	url := strings.Trim(cell, `"'`)
	if url == cell && strings.ContainsAny(url, ",;|") {
		// A second column would pass for the end of the path.
		return "", errors.New(`want one column, or a heading that names one "url"; a URL with a comma, semicolon or bar goes in quotes`)
	}
	return checkedURL(url)
}

func (l *urlList) takeHeading(line string) bool {
	for _, separator := range ",;\t" {
		row := cellsOf(line, separator)
		if column := slices.IndexFunc(row, isURLHeading); column >= 0 {
			*l = urlList{separator: separator, column: column, columns: len(row)}
			return true
		}
	}
	return false
}

func isURLHeading(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), "url") }

// cellsOf returns no cells for a line that is not a row.
func cellsOf(line string, separator rune) []string {
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma = separator
	row, err := reader.Read()
	if err != nil {
		return nil
	}
	return row
}

// checkedURL refuses what would make a valid URL, but not the one that was meant.
func checkedURL(text string) (string, error) {
	text = strings.TrimSpace(text)
	switch {
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", errors.New("it has an invisible character, or the file is not saved as UTF-8")
	case strings.ContainsAny(text, ` "`) || !strings.ContainsAny(text, ".:"):
		return "", errors.New("want one URL or domain on each line")
	}
	origin, err := crawler.ParseNewOrigin(text)
	return origin.URL, err
}
