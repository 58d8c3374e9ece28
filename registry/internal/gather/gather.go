// Package gather collects in memory what requests leave behind, so that none of
// them waits for the database. A crash loses the last moments of it, so no
// decision may rest on it.
package gather

import (
	"context"
	"log/slog"
	"time"

	"github.com/carded-mcp/carded/internal/wait"
)

// Interval is how often what was gathered is stored.
const Interval = 2 * time.Second

// Keep calls store at every interval until the context ends, and once more then.
func Keep(ctx context.Context, log *slog.Logger, store func(context.Context) error) {
	for ctx.Err() == nil {
		wait.Sleep(ctx, Interval)
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), Interval)
		if err := store(attempt); err != nil {
			log.Debug("cannot store usage", "error", err)
		}
		cancel()
	}
}
