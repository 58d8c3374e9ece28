// Package mcpwire talks to live MCP servers through the official SDK, and keeps
// the JSON that they send as they sent it.
package mcpwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/card"
)

// The methods whose results make up a server's surface. No tool is ever called.
const (
	MethodDiscover      = "server/discover"
	MethodInitialize    = "initialize"
	MethodListTools     = "tools/list"
	MethodListPrompts   = "prompts/list"
	MethodListTemplates = "resources/templates/list"
)

const (
	// maxPages ends a list that never does.
	maxPages = 1000
	// maxListBytes leaves room for the greeting in a document of the largest size.
	maxListBytes = card.MaxDocumentBytes - 1<<20
	// lastSessionVersion is the newest protocol version that starts with initialize.
	lastSessionVersion = "2025-11-25"
)

// ListError says why a server that greeted us did not give a whole list. The
// observation that comes with it holds what the server did give.
type ListError struct {
	Method string
	Err    error
}

func (e *ListError) Error() string { return e.Method + ": " + e.Err.Error() }
func (e *ListError) Unwrap() error { return e.Err }

// observe greets a server and reads its lists. An empty version lets the SDK
// start from the newest. explain turns the error of the request just made into
// the best account of it.
func observe(ctx context.Context, transport mcp.Transport, version string, explain func(error) error) (card.Observation, error) {
	tap := &tap{Transport: transport}
	client := mcp.NewClient(&mcp.Implementation{Name: "carded", Version: "1"}, nil)
	session, err := client.Connect(ctx, tap, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		err = explain(err)
		if challenge := challengeIn(err); challenge != nil {
			return card.Observation{Challenge: challenge}, nil
		}
		return card.Observation{}, err
	}
	defer session.Close()

	o := card.Observation{Greeting: jsontext.Value(tap.take()), Lists: map[card.Kind]card.List{}}
	offered := session.InitializeResult().Capabilities
	if offered == nil {
		offered = new(mcp.ServerCapabilities)
	}
	p := pager{tap: tap, explain: explain}
	// Some hosts ask for tools whatever the server declares, so we do too.
	o.Lists[card.KindTool] = p.read(MethodListTools, "tools", offered.Tools != nil, func(cursor string) error {
		_, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		return err
	})
	o.Lists[card.KindPrompt], o.Lists[card.KindTemplate] = card.List{Whole: true}, card.List{Whole: true}
	if offered.Prompts != nil {
		o.Lists[card.KindPrompt] = p.read(MethodListPrompts, "prompts", true, func(cursor string) error {
			_, err := session.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cursor})
			return err
		})
	}
	if offered.Resources != nil {
		o.Lists[card.KindTemplate] = p.read(MethodListTemplates, "resourceTemplates", true, func(cursor string) error {
			_, err := session.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Cursor: cursor})
			return err
		})
	}
	o.Challenge = p.challenge
	return o, p.err
}

// pager reads the lists of one server within one budget of bytes.
type pager struct {
	tap     *tap
	explain func(error) error

	bytes     int
	challenge *card.Challenge // the first demand for sign-in
	err       error           // the first failure of any other kind
}

func (p *pager) read(method, field string, declared bool, ask func(cursor string) error) (list card.List) {
	err := p.readPages(&list, field, ask)
	// A server without the method has none of these, unless it promised tools.
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && list.Items == nil {
		list.Whole = refusal.Code == jsonrpc.CodeMethodNotFound && (!declared || method != MethodListTools)
	}
	if list.Whole {
		return list
	}
	// Each list is judged by its own failure, so that a 401 for one excuses no other.
	err = p.explain(err)
	if challenge := challengeIn(err); challenge != nil {
		p.challenge = cmp.Or(p.challenge, challenge)
	} else if p.err == nil {
		p.err = &ListError{method, err}
	}
	return list
}

func (p *pager) readPages(list *card.List, field string, ask func(cursor string) error) error {
	seen := map[string]bool{}
	for cursor := ""; len(seen) < maxPages; {
		seen[cursor] = true
		// The SDK may reject a result that does not fit its types. We have it anyway.
		err := ask(cursor)
		result := p.tap.take()
		if result == nil {
			return cmp.Or(err, errors.New("the answer has no result"))
		}
		if p.bytes += len(result); p.bytes > maxListBytes {
			return fmt.Errorf("the lists are larger than %d MiB", maxListBytes>>20)
		}
		page, err := ReadPage(result, field)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			list.Items = append(list.Items, jsontext.Value(item))
		}
		if cursor = page.NextCursor; cursor == "" {
			list.Whole = true
			return nil
		} else if seen[cursor] {
			return errors.New("the pages go round in a circle")
		}
	}
	return fmt.Errorf("the list has more than %d pages", maxPages)
}
