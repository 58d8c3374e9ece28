//go:build linux || darwin

package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
)

// Attach reaches the data in dataDir whether or not another process serves it.
// If one does, [Postgres.Stop] leaves that server running. Otherwise Attach is
// [Start], but it never creates a cluster.
func Attach(ctx context.Context, dataDir string, log *slog.Logger) (*Postgres, error) {
	dir, err := filepath.Abs(filepath.Join(dataDir, clusterName))
	if err != nil {
		return nil, err
	}
	major, err := clusterVersion(dir)
	switch {
	case err != nil:
		return nil, err
	case major == noVersion:
		return nil, fmt.Errorf("%s holds no database; give the registry's --data-dir or --database-url", dataDir)
	case !listening(dir):
		return Start(ctx, dataDir, log)
	}
	found, err := findPrograms(ctx, account{}, major)
	if err != nil {
		return nil, err
	}
	locator, err := socketIn(dir)
	if err != nil {
		return nil, err
	}
	return &Postgres{url: locator.url(), programs: found.dir, stop: sync.OnceValue(locator.Close)}, nil
}
