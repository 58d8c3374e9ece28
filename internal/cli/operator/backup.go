package operator

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/store/backup"
	"github.com/carded-mcp/carded/store/embedded"
)

// Backup is `carded backup`.
type Backup struct {
	File string `arg:"" type:"path" help:"The archive to write. It holds the private signing keys, which also open the stored credentials."`
	databaseFlags
}

// Run carries out the command.
func (c *Backup) Run(ctx context.Context, out *terminal.Printer) error {
	err := c.withDatabase(ctx, embedded.Attach, func(db backup.Database) error {
		return backup.Create(ctx, c.File, db, c.keyFile())
	})
	if err == nil {
		out.Linef("Wrote %s. It holds the private signing keys: keep it secret.", c.File)
		out.Linef("Those keys also open every credential in it that servers are crawled with.")
	}
	return err
}

// openPrivate starts the private PostgreSQL, or attaches to it.
type openPrivate func(ctx context.Context, dataDir string, log *slog.Logger) (*embedded.Postgres, error)

func (f *databaseFlags) withDatabase(ctx context.Context, open openPrivate, use func(backup.Database) error) error {
	if f.DatabaseURL != "" {
		programs, err := embedded.FindPrograms(ctx)
		if err != nil {
			programs = os.Getenv(embedded.BinEnv) // the client programs are enough
		}
		return use(backup.Database{URL: f.DatabaseURL, Programs: programs})
	}
	postgres, err := open(ctx, f.DataDir, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	return errors.Join(use(backup.Database{URL: postgres.URL(), Programs: postgres.Programs()}), postgres.Stop())
}
