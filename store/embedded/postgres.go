//go:build linux || darwin

package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// pollInterval paces the waits for things that send no notification.
const pollInterval = 20 * time.Millisecond

// A profile holds the arguments that differ between kinds of server.
type profile struct {
	initdb, postgres []string
}

var (
	// The settings are Postgres's defaults. Naming them on the command line
	// means that no configuration file can weaken them.
	durable = profile{
		initdb:   []string{"--data-checksums"},
		postgres: []string{"--fsync=on", "--synchronous_commit=on", "--full_page_writes=on"},
	}
	// Parallel tests each bring one or more connection pools.
	scratch = profile{
		initdb:   []string{"--no-sync"},
		postgres: []string{"--fsync=off", "--full_page_writes=off", "--max_connections=500"},
	}
)

// Postgres is a running server. Its methods are safe for concurrent use.
type Postgres struct {
	url      string
	programs string
	stop     func() error
}

// Start runs the server whose data is in dataDir, creating both on first use,
// and returns once it accepts connections. ctx bounds only the start-up.
//
// Start fails if another process is using dataDir. It recovers from whatever a
// killed predecessor left behind, and never erases data. The caller must call
// [Postgres.Stop]; signals from the terminal do not reach the server. Until then,
// a server that exits for any reason is started again.
//
// For root, the server runs as an unprivileged user, who is given the cluster's
// folder and nothing else: neither dataDir nor its parents are opened up.
func Start(ctx context.Context, dataDir string, log *slog.Logger) (*Postgres, error) {
	return start(ctx, dataDir, durable, log)
}

// StartScratch is like [Start], for data that will be thrown away. The server
// is faster and takes more connections, but a power cut may corrupt it.
func StartScratch(ctx context.Context, dataDir string, log *slog.Logger) (*Postgres, error) {
	return start(ctx, dataDir, scratch, log)
}

func start(ctx context.Context, dataDir string, p profile, log *slog.Logger) (*Postgres, error) {
	c, err := openCluster(ctx, dataDir, p, log)
	if err != nil {
		return nil, fmt.Errorf("embedded PostgreSQL: %w", err)
	}
	server, err := c.serve(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("embedded PostgreSQL: %w", err), c.close())
	}
	log.Info("started PostgreSQL", "version", c.programs.major, "dir", c.dir)
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- c.supervise(lifetime, server) }()
	return &Postgres{
		url:      c.socket.url(),
		programs: c.programs.dir,
		stop: sync.OnceValue(func() error {
			end()
			return errors.Join(<-stopped, c.close())
		}),
	}, nil
}

// URL returns the connection string of the superuser. It holds no secret, as
// file permissions guard the socket, and is valid until [Postgres.Stop].
func (p *Postgres) URL() string { return p.url }

// Programs returns the folder of the server's programs, where pg_dump and the
// other clients of its version are too.
func (p *Postgres) Programs() string { return p.programs }

// Stop ends open sessions, shuts the server down and releases the data
// directory, all within a minute. It returns nil only if the shutdown was
// clean. Further calls return the same result.
func (p *Postgres) Stop() error { return p.stop() }

// poll calls done until it reports true or fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}
