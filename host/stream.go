package host

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
)

const (
	// maxSilence is three of the registry's heartbeats.
	maxSilence = 45 * time.Second
	// maxEventBytes is room for a revocation of the largest origin.
	maxEventBytes = 64 << 20
)

// keepListening follows a stream until the context ends. A subject's carries its signed
// statements. The events about whole lists are not signed, so all that one does is have the
// lists fetched. A stream starts with whatever happened while we were away.
func (m *Mirror) keepListening(ctx context.Context) {
	_ = apiclient.Forever.Do(ctx, func() error { // it ends only with the context
		if err := m.Err(); errors.Is(err, ErrTokenRefused) {
			return err // a refresh will find out when that is over
		}
		err := classify(m.listen(ctx))
		m.log.Debug("the event stream ended", "error", err)
		if errors.Is(err, ErrTokenRefused) {
			m.refreshSoon() // so that Err says so before the next poll
		}
		return err
	})
}

// listen reads one stream, and returns why it ended.
func (m *Mirror) listen(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(maxSilence, cancel)
	defer silence.Stop()
	stream, err := m.openStream(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxEventBytes)
	for lines.Scan() {
		silence.Reset(maxSilence)
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		switch {
		case isData && m.request.Subject != nil:
			m.takePushed(ctx, string(bytes.TrimSpace(data)))
		case isData:
			m.refreshSoon()
		case m.request.Subject == nil && string(lines.Bytes()) == "event: "+v1.StreamRevocation:
			m.overtake(ctx)
		}
	}
	return cmp.Or(lines.Err(), io.EOF)
}

func (m *Mirror) openStream(ctx context.Context) (io.ReadCloser, error) {
	if m.request.Subject == nil {
		return m.client.api.Events(ctx)
	}
	return m.client.api.StatementEvents(ctx, m.request, m.current.Load().Statement)
}
