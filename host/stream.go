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

// keepListening follows the event stream until the context ends. Events are not
// signed, so all that one does is have the lists fetched. A stream starts with an
// event, which covers whatever happened while we were away.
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
	stream, err := m.client.api.Events(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxEventBytes)
	for lines.Scan() {
		silence.Reset(maxSilence)
		if string(lines.Bytes()) == "event: "+v1.StreamRevocation {
			m.overtake(ctx)
		} else if bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
			m.refreshSoon()
		}
	}
	return cmp.Or(lines.Err(), io.EOF)
}
