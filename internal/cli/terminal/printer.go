package terminal

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/carded-mcp/carded/card"
)

// JSONFlag gives a command its --json.
type JSONFlag struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// Printer writes to the terminal. Much of what it prints comes from strangers,
// so no control character gets through it.
type Printer struct {
	In       io.Reader
	Out, Err io.Writer
}

// Linef prints one line to the standard output.
func (p *Printer) Linef(format string, args ...any) {
	fmt.Fprintln(p.Out, card.Printable(fmt.Sprintf(format, args...)))
}

// Warnf prints one line to the standard error.
func (p *Printer) Warnf(format string, args ...any) {
	fmt.Fprintln(p.Err, card.Printable(fmt.Sprintf(format, args...)))
}

// JSON prints a value, with whatever a terminal might obey as an escape.
func (p *Printer) JSON(v any) error {
	encoded, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	_, err = p.Out.Write(append(card.PrintableJSON(encoded), '\n'))
	return err
}

// Result prints a command's result: as JSON if that was asked for, or by human.
func (p *Printer) Result(format JSONFlag, v any, human func()) error {
	if format.JSON {
		return p.JSON(v)
	}
	human()
	return nil
}

// Table prints rows in aligned columns.
func (p *Printer) Table(rows [][]string) {
	buffered := bufio.NewWriter(p.Out) // the table is written cell by cell
	defer buffered.Flush()
	w := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = card.Printable(cell)
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	w.Flush()
}

// Listing prints a table under its first row or, if there is no other, a sentence.
func (p *Printer) Listing(rows [][]string, none string) {
	if len(rows) == 1 {
		p.Linef("%s", none)
		return
	}
	p.Table(rows)
}

// Lines prints each line behind an indent.
func (p *Printer) Lines(indent string, lines []string) {
	for _, line := range lines {
		p.Linef("%s%s", indent, line)
	}
}

// Heading prints a line after an empty one.
func (p *Printer) Heading(title string) {
	p.Linef("")
	p.Linef("%s", title)
}

// Document prints an admin's own file: byte for byte, unless a terminal would read it.
func (p *Printer) Document(text string) error {
	w := p.Out
	if IsTerminal(w) {
		w = printableLines{w}
	}
	_, err := io.WriteString(w, text)
	return err
}

// Interactive reports whether there is a person to ask.
func (p *Printer) Interactive() bool { return IsTerminal(p.In) }

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Confirm asks a question to which the default answer is no.
func (p *Printer) Confirm(question string) bool {
	answer, _ := p.Ask(context.Background(), question+" [y/N]") // no answer is no
	return IsYes(answer)
}

// Diagnostics returns a writer for the standard error of a program that we run.
func (p *Printer) Diagnostics() io.Writer { return printableLines{p.Err} }

type printableLines struct{ w io.Writer }

func (l printableLines) Write(text []byte) (int, error) {
	lines := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = card.Printable(line)
	}
	_, err := io.WriteString(l.w, strings.Join(lines, "\n"))
	return len(text), err
}
