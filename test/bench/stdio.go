package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// stdioHost is the least of an MCP host, so that its own work adds little to a time.
type stdioHost struct {
	out     io.Writer
	answers chan string
	id      int
}

func newStdioHost(in io.Reader, out io.Writer) *stdioHost {
	h := &stdioHost{out: out, answers: make(chan string, 1)}
	go func() {
		defer close(h.answers)
		for lines := bufio.NewScanner(in); lines.Scan(); {
			if !strings.Contains(lines.Text(), `"method":`) {
				h.answers <- lines.Text()
			}
		}
	}()
	return h
}

// ask fails unless the answer holds a text.
func (h *stdioHost) ask(method, params, want string) error {
	h.id++
	if _, err := fmt.Fprintf(h.out, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", h.id, method, params); err != nil {
		return err
	}
	answer, open := <-h.answers
	if !open {
		return errors.New("the server has ended")
	}
	if !strings.Contains(answer, want) {
		return fmt.Errorf("%s gave %s", method, answer)
	}
	return nil
}

// greet goes as far as the first list of tools.
func (h *stdioHost) greet() error {
	if err := h.ask("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`, `"result"`); err != nil {
		return err
	}
	if _, err := io.WriteString(h.out, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"); err != nil {
		return err
	}
	return h.ask("tools/list", "{}", `"search"`)
}

const searchCall = `{"name":"search","arguments":{}}`

func (h *stdioHost) call() error        { return h.ask("tools/call", searchCall, "called search") }
func (h *stdioHost) wantRefusal() error { return h.ask("tools/call", searchCall, "is revoked") }
