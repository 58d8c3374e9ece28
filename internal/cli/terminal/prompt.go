package terminal

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// Dialogue returns a printer for what a question is about. It writes where the
// question goes, so that a redirected output hides nothing from the one who answers.
func (p *Printer) Dialogue() *Printer { return &Printer{In: p.In, Out: p.Err, Err: p.Err} }

// Ask returns the next line that is typed at the terminal. An interrupt or the end
// of the input ends the command with [ExitNo].
func (p *Printer) Ask(ctx context.Context, question string) (string, error) {
	fmt.Fprintf(p.Err, "%s ", card.Printable(question))
	typed := make(chan string, 1)
	go func() {
		defer close(typed)
		// A terminal hands over one line at a time, so the buffer swallows nothing.
		if line, err := bufio.NewReader(p.In).ReadString('\n'); err == nil {
			typed <- line
		}
	}()
	select {
	case line, ok := <-typed:
		if ok {
			return strings.TrimSpace(line), nil
		}
	case <-ctx.Done():
	}
	fmt.Fprintln(p.Err)
	return "", ExitStatus(ExitNo)
}

// IsYes reports whether an answer is y or yes, in any case.
func IsYes(answer string) bool {
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}
