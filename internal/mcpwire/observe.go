// Package mcpwire talks to live MCP servers, and keeps the JSON that they send as they
// sent it. It observes a server's surface through the official SDK, calling no tool,
// and it relays a guard's messages over connections of its own.
package mcpwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/card"
)

// The methods by which a server is greeted.
const (
	MethodDiscover   = "server/discover"
	MethodInitialize = "initialize"
)

const (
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

	o := card.Observation{Greeting: tap.take(), Lists: map[card.Kind]card.List{}}
	p, requests := pager{tap: tap, explain: explain}, listRequests(ctx, session)
	for _, spec := range card.CardLists {
		switch request, known := requests[spec.Kind]; {
		case !known:
			p.err = cmp.Or(p.err, error(&ListError{spec.Method, errors.ErrUnsupported}))
		case request.declared || spec.Kind == card.KindTool: // some hosts ask for tools whatever the server declares
			o.Lists[spec.Kind] = p.read(spec, request)
		default:
			o.Lists[spec.Kind] = card.List{Whole: true}
		}
	}
	o.Challenge = p.challenge
	return o, p.err
}

// listRequest asks a server for the pages of one list.
type listRequest struct {
	// declared means that the server said in its greeting that it has the list.
	declared bool
	ask      func(cursor string) error
}

// listRequests has the SDK's typed call for each of [card.Lists].
func listRequests(ctx context.Context, session *mcp.ClientSession) map[card.Kind]listRequest {
	declared := cmp.Or(session.InitializeResult().Capabilities, new(mcp.ServerCapabilities))
	return map[card.Kind]listRequest{
		card.KindTool: {declared.Tools != nil, func(cursor string) error {
			_, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			return err
		}},
		card.KindPrompt: {declared.Prompts != nil, func(cursor string) error {
			_, err := session.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cursor})
			return err
		}},
		card.KindTemplate: {declared.Resources != nil, func(cursor string) error {
			_, err := session.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Cursor: cursor})
			return err
		}},
	}
}

// pager reads the lists of one server within one budget of bytes.
type pager struct {
	tap     *tap
	explain func(error) error

	bytes     int
	challenge *card.Challenge // the first time that it asked for sign-in
	err       error           // the first failure of any other kind
}

func (p *pager) read(spec card.ListSpec, request listRequest) (list card.List) {
	err := p.readPages(&list, spec.Field, request.ask)
	// A server without the method has none of these, unless it promised tools.
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && list.Items == nil {
		list.Whole = refusal.Code == jsonrpc.CodeMethodNotFound && (!request.declared || spec.Kind != card.KindTool)
	}
	if list.Whole {
		return list
	}
	// Each list is judged by its own failure, so that a 401 for one excuses no other.
	err = p.explain(err)
	if challenge := challengeIn(err); challenge != nil {
		p.challenge = cmp.Or(p.challenge, challenge)
	} else if p.err == nil {
		p.err = &ListError{spec.Method, err}
	}
	return list
}

func (p *pager) readPages(list *card.List, field string, ask func(cursor string) error) error {
	seen := map[string]bool{}
	for cursor := ""; len(seen) < MaxPages; {
		seen[cursor] = true
		// The SDK may reject a result that does not fit its types. We have it anyway.
		err := ask(cursor)
		result := p.tap.take()
		if result == nil {
			return cmp.Or(err, errors.New("the answer has no result"))
		}
		p.bytes += len(result)
		if p.bytes > maxListBytes {
			return fmt.Errorf("the lists are larger than %d MiB", maxListBytes>>20)
		}
		page, err := ReadPage(result, field)
		if err != nil {
			return err
		}
		list.Items = append(list.Items, page.Entries...)
		cursor = page.With(nil).Text(nextCursor)
		if cursor == "" {
			list.Whole = true
			return nil
		} else if seen[cursor] {
			return errors.New("the pages go round in a circle")
		}
	}
	return fmt.Errorf("the list has more than %d pages", MaxPages)
}
