package host

import (
	"bufio"
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/carded-mcp/carded/internal/apiclient"
)

const (
	// maxSilence is three of the registry's heartbeats.
	maxSilence = 45 * time.Second
	// maxEventBytes is room for a revocation of the largest origin.
	maxEventBytes = 64 << 20
)

// follow listens to the event stream until the context ends. Events are not
// signed, so all that one does is make a refresh due. A stream starts with an
// event, which covers whatever happened while we were away.
func (m *Mirror) follow(ctx context.Context, due chan<- struct{}) {
	retry := newBackOff()
	for ctx.Err() == nil {
		began := time.Now()
		err := m.listen(ctx, due)
		m.log.Debug("the event stream ended", "error", err)
		if time.Since(began) > lastRetry {
			retry.Reset()
		}
		select {
		case <-ctx.Done():
		case <-time.After(retry.NextBackOff()):
		}
	}
}

func (m *Mirror) listen(ctx context.Context, due chan<- struct{}) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(maxSilence, cancel)
	defer silence.Stop()
	resp, err := m.client.api.Do(ctx, apiclient.Request{
		Method: http.MethodGet, Path: apiclient.OrgPath(m.current.Load().Org, "/events"), Header: http.Header{"Accept": {"text/event-stream"}},
	})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, maxEventBytes)
	for lines.Scan() {
		silence.Reset(maxSilence)
		if bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
			select {
			case due <- struct{}{}:
			default:
			}
		}
	}
	return lines.Err()
}
