package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/lists"
)

const (
	// heartbeat keeps proxies from closing a quiet stream, and lets a host tell
	// that from a dead one.
	heartbeat = 15 * time.Second
	// readerPatience is how long a reader may refuse to take more before it is dropped.
	readerPatience = 10 * time.Second
)

func (s *server) routeEvents() {
	type follow struct {
		InOrg
		LastEventID string `header:"Last-Event-ID" doc:"Resume after this event, on any replica."`
	}
	op := streaming(get("/v1/orgs/{org}/events", "followEvents", "Follow revocations and list changes as server-sent events"))
	routeResponse(s, op, func(ctx context.Context, actor access.Actor, in *follow) (*huma.StreamResponse, error) {
		stream, err := s.registry.Streams.Open(ctx, actor, in.Org, in.LastEventID)
		return &huma.StreamResponse{Body: func(response huma.Context) {
			s.sendEvents(ctx, humaecho.UnwrapV4(response).Response(), stream.Next)
		}}, err
	})
}

func streaming(op huma.Operation) huma.Operation {
	op.Responses = map[string]*huma.Response{"200": {Description: "The stream.", Content: map[string]*huma.MediaType{"text/event-stream": {}}}}
	return op
}

// sendEvents returns when the stream or its reader ends. Either way the host
// connects again, and learns the reason from that.
func (s *server) sendEvents(ctx context.Context, w http.ResponseWriter, next func(context.Context, time.Duration) ([]lists.Event, error)) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(http.StatusOK)
	control := http.NewResponseController(w)
	send := func(text []byte) bool {
		if control.SetWriteDeadline(time.Now().Add(s.readerPatience)) != nil {
			return false
		}
		_, err := w.Write(text)
		return err == nil && control.Flush() == nil
	}
	// A statement's stream may have nothing to say at first.
	if !send(nil) {
		return
	}
	for {
		events, err := next(ctx, s.heartbeat)
		if err != nil {
			return
		}
		var out bytes.Buffer
		if len(events) == 0 {
			out.WriteString(": heartbeat\n\n")
		}
		for _, event := range events {
			fmt.Fprintf(&out, "id: %s\nevent: %s\ndata: ", event.ID, event.Type)
			switch {
			case event.Statement != nil:
				out.Write(event.Statement)
			case event.Revocation != nil:
				err = errors.Join(err, writeJSON(&out, event.Revocation))
			default:
				err = errors.Join(err, writeJSON(&out, event.Lists))
			}
			out.WriteString("\n\n")
		}
		if err != nil || !send(out.Bytes()) {
			return
		}
	}
}
