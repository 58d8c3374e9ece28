package admin

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/carded-mcp/carded/crawler"
)

// urlList reads the lines of a list in order. After a heading that names a column
// of URLs among others, they are the rows of a table.
type urlList struct {
	separator       rune
	column, columns int
	// numbered means that the first column is called #, so a row that starts with one is no comment.
	numbered bool
	// rivals are the heading's names, if several fit a column of URLs equally well.
	rivals []string
	// preamble counts the lines that are left of those above the heading.
	preamble int
	begun    bool
}

const (
	separators = ",;\t|"
	// maxPreambleLines is how far down a heading is looked for, and maxRowLines how many lines a row's cells may have.
	maxPreambleLines, maxRowLines = 20, 50
)

func newURLList(lines []string) (*urlList, error) {
	var table urlList
	above := slices.IndexFunc(lines[:min(len(lines), maxPreambleLines)], table.takeHeading)
	if len(table.rivals) > 0 {
		return nil, fmt.Errorf("line %d: the columns %q could each hold the URLs: rename those that do not", above+1, table.rivals)
	}
	return &urlList{preamble: above}, nil
}

// next returns the first of some lines, with those that a quoted cell in it runs on into.
func (l *urlList) next(lines []string) (row string, count int) {
	if l.columns > 0 && cellsOf(lines[0], l.separator) == nil && strings.Contains(lines[0], `"`) {
		for count = 2; count <= min(len(lines), maxRowLines); count++ {
			if row = strings.Join(lines[:count], "\n"); len(cellsOf(row, l.separator)) == l.columns {
				return row, count
			}
		}
	}
	return lines[0], 1
}

// read returns the URL on a line, or "" for a blank line, a comment, a title or a heading.
func (l *urlList) read(line string) (string, error) {
	bare := strings.Trim(line, separators+`"' `)
	isAbove := l.preamble > 0
	l.preamble--
	if bare == "" || isComment(line) && (!l.numbered || !l.isRow(line)) || strings.EqualFold(bare, "url") || strings.EqualFold(bare, "sep=") {
		return "", nil
	}
	isFirst := !l.begun
	l.begun = true
	switch {
	case l.takeHeading(line):
		return "", nil
	case l.columns > 1:
		if !l.isRow(line) {
			return "", errors.New("the row does not have as many cells as the heading")
		}
		return checkedURL(cellsOf(line, l.separator)[l.column])
	case (isFirst || isAbove) && !mayHoldURL(line, isAbove):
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

// isComment is false for a heading whose first column, of numbers, is called #.
func isComment(line string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(line, separators+`"' `), "#")
	return found && (rest == "" || !strings.ContainsAny(rest[:1], separators+`"`))
}

func (l *urlList) isRow(line string) bool {
	return l.columns > 1 && len(cellsOf(line, l.separator)) == l.columns
}

// mayHoldURL tells a title from a row that was meant to be imported. Above a heading a title can
// have a date or a link among its words.
func mayHoldURL(line string, isAbove bool) bool {
	if !isAbove {
		return strings.ContainsAny(line, ".:")
	}
	return slices.ContainsFunc(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators+`"#`, r) }), func(cell string) bool {
		_, err := checkedURL(cell)
		return err == nil && strings.ContainsFunc(cell, unicode.IsLetter)
	})
}

// urlHeadings are what a column of URLs is called, the surest first.
var urlHeadings = []*regexp.Regexp{
	regexp.MustCompile(`(?i)^((mcp|server|endpoint|remote|card)[ _-]?)+(urls?|endpoints?|address)$|^(urls?|endpoints?)$`),
	regexp.MustCompile(`(?i)^(address|origin|domain|site|website|link)$`),
}

// takeHeading reads the first heading of a file.
func (l *urlList) takeHeading(line string) bool {
	if l.columns > 1 || isComment(line) || strings.Contains(line, "://") {
		return false
	}
	for _, heading := range urlHeadings {
		for _, separator := range separators {
			row := cellsOf(line, separator)
			fitting := slices.DeleteFunc(slices.Clone(row), func(cell string) bool { return !heading.MatchString(strings.TrimSpace(cell)) })
			if len(fitting) == 0 {
				continue
			}
			l.separator, l.column, l.columns, l.numbered = separator, slices.Index(row, fitting[0]), len(row), strings.TrimSpace(row[0]) == "#"
			if len(fitting) > 1 {
				l.rivals = fitting
			}
			return true
		}
	}
	return false
}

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

// secondURL finds one that would pass for the end of the first one's path.
var secondURL = regexp.MustCompile(`(?i)^[^?]*[,;|]https?://`)

// checkedURL refuses what would make a valid URL, but not the one that was meant.
func checkedURL(text string) (string, error) {
	text = strings.TrimSpace(text)
	switch {
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", errors.New("it has an invisible character, or the file is not saved as UTF-8")
	case secondURL.MatchString(text) || strings.ContainsAny(text, ` "`) || !strings.ContainsAny(text, ".:"):
		return "", errors.New("want one URL or domain on each line")
	}
	origin, err := crawler.ParseNewOrigin(text)
	return origin.URL, err
}
