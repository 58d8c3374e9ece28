package operator

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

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

// Restore is `carded restore`.
type Restore struct {
	File  string `arg:"" type:"path" help:"An archive from carded backup."`
	Force bool   `env:"CARDED_RESTORE_FORCE" help:"Replace the registry that is there."`
	databaseFlags
}

// Run carries out the command.
func (c *Restore) Run(ctx context.Context, out *terminal.Printer) error {
	archive, err := backup.Open(c.File)
	if err != nil {
		return err
	}
	defer archive.Close()
	// Start, unlike Attach, fails while a registry has the data directory.
	return c.withDatabase(ctx, embedded.Start, func(db backup.Database) error {
		done, err := archive.Restore(ctx, db, c.keyFile(), c.Force)
		if err != nil {
			return err
		}
		out.Linef("Restored the registry as it was at %s.", archive.Taken.UTC().Format(time.RFC3339))
		out.Linef("What was revoked, blocked or unapproved since then is allowed again, tokens too: repeat that before hosts connect.")
		if done.SetAside != "" {
			out.Linef("The key file that was there is now %s.", done.SetAside)
		}
		if done.NewerKey {
			out.Linef("%s has a newer key than the database knows. If it has signed lists, start with --key-overlap 0s.", c.keyFile())
		}
		return nil
	})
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
