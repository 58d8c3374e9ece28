package mcptest

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/internal/jsonout"
)

// A Fault is a page of a list that is not delivered.
type Fault struct {
	// Method is the list's, such as "tools/list".
	Method string
	// Page counts from zero.
	Page int
	// Hang gives no answer while the client waits, instead of an error.
	Hang bool
}

// maxHang frees a handler whose client left without the SDK noticing.
const maxHang = time.Minute

// answer takes lists and calls away from the SDK, whose types would drop unknown
// fields and round large numbers.
func (s *Server) answer(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.ListToolsRequest:
			return s.list(ctx, method, "tools", &s.tools, orZero(request.Params).Cursor)
		case *mcp.ListPromptsRequest:
			return s.list(ctx, method, "prompts", &s.prompts, orZero(request.Params).Cursor)
		case *mcp.ListResourceTemplatesRequest:
			return s.list(ctx, method, "resourceTemplates", &s.templates, orZero(request.Params).Cursor)
		case *mcp.CallToolRequest:
			s.locked(func() { s.calls = append(s.calls, request.Params.Name) })
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "called " + request.Params.Name}}}, nil
		}
		return next(ctx, method, request)
	}
}

func orZero[T any](params *T) *T {
	if params == nil {
		return new(T)
	}
	return params
}

func (s *Server) list(ctx context.Context, method, field string, source *[]Definition, cursor string) (mcp.Result, error) {
	s.mu.Lock()
	items, size, fault := *source, s.pageSize, s.fault
	s.mu.Unlock()

	number, _ := strconv.Atoi(cursor) // the first page has no cursor
	if fault.Method == method && fault.Page == number {
		if fault.Hang {
			select {
			case <-ctx.Done():
			case <-time.After(maxHang):
			}
		}
		return nil, errors.New("this page is out of order")
	}
	if size == 0 {
		return &page{field: field, items: items}, nil
	}
	items = items[min(max(number, 0)*size, len(items)):]
	if len(items) <= size {
		return &page{field: field, items: items}, nil
	}
	return &page{field: field, items: items[:size], next: strconv.Itoa(number + 1)}, nil
}

// page is a list result whose items stay raw JSON.
type page struct {
	mcp.ResultBase
	field string
	items []Definition
	next  string
}

func (p *page) MarshalJSON() ([]byte, error) {
	items, err := jsonout.Marshal(append([]Definition{}, p.items...))
	if err != nil {
		return nil, err
	}
	members := map[string]Definition{p.field: items}
	if p.next != "" {
		members["nextCursor"] = Definition(strconv.Quote(p.next))
	}
	return jsonout.Marshal(members)
}
