package lists

import (
	"context"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/view"
)

// StatementStream follows the statement about one subject. Like a [Stream] it holds no queue.
type StatementStream struct {
	statements *Statements
	subject    *subject
	reader     reader
	// held is the tag of the statement that the host came with.
	held string
	// outdated ends when the statement that was last sent may have changed.
	outdated *view.Watch
	// tokenEnded ends when the reader's token may have.
	tokenEnded *view.Watch
	release    func()
}

// Follow starts a stream, which the caller closes. It begins with the current statement,
// unless the host holds the one with that tag.
func (ss *Statements) Follow(ctx context.Context, actor access.Actor, org string, request v1.StatementRequest, held string) (*StatementStream, error) {
	if err := ss.prepare(ctx, actor, org, request); err != nil {
		return nil, err
	}
	reader, err := ss.streams.admit(ctx, actor)
	if err != nil {
		return nil, err
	}
	stream := &StatementStream{statements: ss, reader: reader, held: held}
	stream.subject, stream.release = ss.use(org, request.Subject)
	return stream, nil
}

// Close lets go of what the stream holds.
func (stream *StatementStream) Close() {
	stream.tokenEnded.Stop()
	stream.release()
}

// Next is [Stream.Next] for the statement after a change under one of its keys. One that was only signed
// again is not sent: a host fetches that by itself, so that a fleet's are not all due at once.
func (stream *StatementStream) Next(ctx context.Context, patience time.Duration) ([]Event, error) {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for {
		if err := stream.watchToken(); err != nil {
			return nil, err
		}
		if events, err := stream.pending(); err != nil || len(events) > 0 {
			return events, err
		}
		select {
		case <-stream.outdated.Ended():
		case <-stream.tokenEnded.Ended():
		case <-timeout.C:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-stream.statements.streams.open.Done():
			return nil, stream.statements.streams.open.Err()
		}
	}
}

func (stream *StatementStream) watchToken() error {
	v := stream.statements.lists.view
	now := v.Now()
	return v.Read(now, func(s *view.State) error {
		if stream.tokenEnded == nil || stream.tokenEnded.HasEnded() {
			stream.tokenEnded.Stop()
			stream.tokenEnded = v.Watch(stream.subject.org, view.Topic{Token: stream.reader.tokenID})
		}
		return stream.reader.check(s, now)
	})
}

func (stream *StatementStream) pending() ([]Event, error) {
	isFirst := stream.outdated == nil
	if !isFirst && !stream.outdated.HasEnded() {
		return nil, nil
	}
	current, err := stream.statements.current(stream.subject, isFirst)
	if err != nil {
		return nil, err
	}
	isNews := current.Tag != stream.held
	stream.outdated, stream.held = current.watch, ""
	if !isNews {
		return nil, nil
	}
	return []Event{{ID: current.Tag, Type: v1.StreamStatement, Statement: current.JWS}}, nil
}
