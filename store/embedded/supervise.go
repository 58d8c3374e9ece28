//go:build linux || darwin

package embedded

import (
	"context"
	"errors"
	"time"

	"github.com/carded-mcp/carded/internal/wait"
)

// The pause before a restart doubles from the first to the longest. A server that has
// run for the longest pause starts the count again.
const (
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
)

// supervise starts the server again whenever it exits, until ctx ends. It then stops the
// server, and returns nil only if that was a clean shutdown.
func (c *cluster) supervise(ctx context.Context, server *process) error {
	for pause := firstPause; ; {
		began := time.Now()
		select {
		case <-ctx.Done():
			return server.stop()
		case <-server.done:
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		for failure, running := errors.Join(errStopped, server.err), false; !running; running = failure == nil {
			c.log.Error("PostgreSQL is not running; starting it again", "in", pause, "error", failure)
			wait.Sleep(ctx, pause)
			if ctx.Err() != nil {
				// The children of a killed server may outlive it.
				return errors.Join(failure, c.awaitPredecessor(context.WithoutCancel(ctx)))
			}
			pause = min(2*pause, longestPause)
			server, failure = c.serveAgain(ctx)
		}
		c.log.Info("started PostgreSQL again")
	}
}

var errStopped = errors.New("the server stopped")

// serveAgain runs a server once every process of the one before it is gone.
func (c *cluster) serveAgain(ctx context.Context) (*process, error) {
	if err := c.awaitPredecessor(ctx); err != nil {
		return nil, err
	}
	if err := c.removeStaleFiles(); err != nil {
		return nil, err
	}
	return c.serve(ctx)
}
