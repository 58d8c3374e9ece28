package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// dialogue returns a printer for what a question is about. It writes where the
// question goes, so that a redirected output hides nothing from the one who answers.
func (p *printer) dialogue() *printer { return &printer{in: p.in, out: p.err, err: p.err} }

// ask returns the next line that is typed at the terminal. An interrupt or the end
// of the input ends the command with [exitNo].
func (p *printer) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprintf(p.err, "%s ", card.Printable(question))
	typed := make(chan string, 1)
	go func() {
		defer close(typed)
		// A terminal hands over one line at a time, so the buffer swallows nothing.
		if line, err := bufio.NewReader(p.in).ReadString('\n'); err == nil {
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
	fmt.Fprintln(p.err)
	return "", exitStatus(exitNo)
}

func isYes(answer string) bool {
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}
