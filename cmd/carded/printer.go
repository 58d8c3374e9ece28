package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/carded-mcp/carded/card"
)

// jsonFlag gives a command its --json.
type jsonFlag struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// printer writes to the terminal. Much of what it prints comes from strangers,
// so no control character gets through it.
type printer struct {
	in       io.Reader
	out, err io.Writer
}

func (p *printer) linef(format string, args ...any) {
	fmt.Fprintln(p.out, card.Printable(fmt.Sprintf(format, args...)))
}

func (p *printer) warnf(format string, args ...any) {
	fmt.Fprintln(p.err, card.Printable(fmt.Sprintf(format, args...)))
}

// json prints a value, with whatever a terminal might obey as an escape.
func (p *printer) json(v any) error {
	encoded, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	_, err = p.out.Write(append(card.PrintableJSON(encoded), '\n'))
	return err
}

// result prints a command's result: as JSON if that was asked for, or by human.
func (p *printer) result(format jsonFlag, v any, human func()) error {
	if format.JSON {
		return p.json(v)
	}
	human()
	return nil
}

// table prints rows in aligned columns.
func (p *printer) table(rows [][]string) {
	w := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = card.Printable(cell)
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	w.Flush()
}

// listing prints a table under its first row or, if there is no other, a sentence.
func (p *printer) listing(rows [][]string, none string) {
	if len(rows) == 1 {
		p.linef("%s", none)
		return
	}
	p.table(rows)
}

func (p *printer) lines(indent string, lines []string) {
	for _, line := range lines {
		p.linef("%s%s", indent, line)
	}
}

func (p *printer) heading(title string) {
	p.linef("")
	p.linef("%s", title)
}

// document prints an admin's own file: byte for byte, unless a terminal would read it.
func (p *printer) document(text string) error {
	w := p.out
	if isTerminal(w) {
		w = printableLines{w}
	}
	_, err := io.WriteString(w, text)
	return err
}

// interactive reports whether there is a person to ask.
func (p *printer) interactive() bool { return isTerminal(p.in) }

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *printer) confirm(question string) bool {
	answer, _ := p.ask(context.Background(), question+" [y/N]") // no answer is no
	return isYes(answer)
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Local().Format(minuteLayout)
}

// count writes "1 tool" and "2 tools".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// diagnostics returns a writer for the standard error of a program that we run.
func (p *printer) diagnostics() io.Writer { return printableLines{p.err} }

type printableLines struct{ w io.Writer }

func (l printableLines) Write(text []byte) (int, error) {
	lines := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = card.Printable(line)
	}
	_, err := io.WriteString(l.w, strings.Join(lines, "\n"))
	return len(text), err
}
