package main

import (
	"bufio"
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

// interactive reports whether there is a person to ask.
func (p *printer) interactive() bool { return isTerminal(p.in) }

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *printer) confirm(question string) bool {
	fmt.Fprintf(p.err, "%s [y/N] ", card.Printable(question))
	answer, _ := bufio.NewReader(p.in).ReadString('\n') // no answer is no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Local().Format("2006-01-02 15:04")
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
