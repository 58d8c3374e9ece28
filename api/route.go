package api

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
)

func operation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: maxBodyBytes, BodyReadTimeout: bodyTimeout, RejectUnknownQueryParameters: true}
}

func get(path, id, summary string) huma.Operation {
	return operation(http.MethodGet, path, id, summary)
}

func post(path, id, summary string) huma.Operation {
	return operation(http.MethodPost, path, id, summary)
}

// create is a post that answers 201.
func create(path, id, summary string) huma.Operation {
	op := post(path, id, summary)
	op.DefaultStatus = http.StatusCreated
	return op
}

// large lets an operation's body hold whole documents.
func large(op huma.Operation) huma.Operation {
	op.MaxBodyBytes = card.MaxDocumentBytes
	return op
}

// routeInOrg serves an operation that takes an organisation and a JSON body.
func routeInOrg[Body, Out any](s *server, op huma.Operation, call func(context.Context, access.Actor, string, Body) (Out, error)) {
	route(s, op, func(ctx context.Context, actor access.Actor, in *struct {
		InOrg
		Body Body
	}) (Out, error) {
		return call(ctx, actor, in.Org, in.Body)
	})
}

// route serves an operation whose result is the JSON body.
func route[In, Out any](s *server, op huma.Operation, call func(context.Context, access.Actor, *In) (Out, error)) {
	routeResponse(s, op, func(ctx context.Context, actor access.Actor, in *In) (*struct{ Body Out }, error) {
		body, err := call(ctx, actor, in)
		return &struct{ Body Out }{body}, err
	})
}

// routeResponse serves an operation whose result also sets the status or headers.
func routeResponse[In, Out any](s *server, op huma.Operation, call func(context.Context, access.Actor, *In) (*Out, error)) {
	huma.Register(s.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := call(ctx, callerOf(ctx).actor, in)
		if err != nil {
			return nil, huma.ErrorWithHeaders(s.problem(err, op.Path))
		}
		return out, nil
	})
}

// Paging is the query parameters of every list.
type Paging struct {
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
	Limit  int    `query:"limit" minimum:"1" default:"100" doc:"A page has at most 1000 items, whatever is asked."`
}

func (p Paging) page() paging.Page { return paging.Page{Cursor: p.Cursor, Limit: p.Limit} }

// InOrg is the path parameter of what belongs to one organisation.
type InOrg struct {
	Org string `path:"org"`
}

// ByID is the path parameter of one thing.
type ByID struct {
	ID string `path:"id"`
}

// file is a response that is not ours to encode.
type file struct {
	Status       int
	ContentType  string `header:"Content-Type"`
	ETag         string `header:"ETag"`
	CacheControl string `header:"Cache-Control"`
	Disposition  string `header:"Content-Disposition"`
	Body         []byte
}

// download sends a file as it is written.
func download(contentType string, write func(io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(response huma.Context) {
		response.SetHeader("Content-Type", contentType)
		if write(response.BodyWriter()) != nil {
			panic(http.ErrAbortHandler) // so that half a file cannot pass for a whole one
		}
	}}
}
