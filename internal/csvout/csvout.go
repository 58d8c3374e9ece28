// Package csvout writes CSV in which others' text stays text in a spreadsheet.
package csvout

import (
	"encoding/csv"
	"io"
	"strings"
	"unicode"

	"github.com/carded-mcp/carded/card"
)

// ContentType is the media type of what a [Writer] writes.
const ContentType = "text/csv; charset=utf-8"

// Writer writes rows. The caller must call [Writer.Flush].
type Writer struct{ csv *csv.Writer }

// NewWriter returns a writer of RFC 4180 CSV.
func NewWriter(w io.Writer) Writer {
	out := csv.NewWriter(w)
	out.UseCRLF = true
	return Writer{out}
}

// Row writes one row, on one line.
func (w Writer) Row(cells ...string) error {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = asText(cell)
	}
	return w.csv.Write(row)
}

// Flush writes what is buffered, and returns the first error of any write.
func (w Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// formulaStarts are the characters that start a formula, with their full-width forms.
const formulaStarts = "=+-@＝＋－＠"

// asText spells out control characters, and puts an apostrophe before whatever could start a
// formula. That includes the place after a semicolon, where some locales start a new cell.
func asText(cell string) string {
	cell = card.Printable(cell)
	if !strings.ContainsAny(cell, formulaStarts) {
		return cell
	}
	var text strings.Builder
	atStart := true
	for _, r := range cell {
		if atStart && strings.ContainsRune(formulaStarts, r) {
			text.WriteByte('\'')
		}
		text.WriteRune(r)
		atStart = r == ';' || atStart && (r == '"' || unicode.IsSpace(r))
	}
	return text.String()
}
