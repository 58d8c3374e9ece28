package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"

	"github.com/golang-migrate/migrate/v4"
	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/carded-mcp/carded/migrations"
)

// migrationLock is an arbitrary key for the advisory lock that lets one process
// at a time migrate.
const migrationLock = 0x636172646564

func migrateUp(ctx context.Context, pool *pgxpool.Pool) error {
	conn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return fmt.Errorf("connect to the database: %w", err)
	}
	defer conn.Close(context.WithoutCancel(ctx)) // which releases the lock
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock($1)", migrationLock); err != nil {
		return fmt.Errorf("wait for other migrations: %w", err)
	}
	if err := migrateSchema(pool); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	jobs, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = jobs.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	return nil
}

func migrateSchema(pool *pgxpool.Pool) error {
	steps, err := iofs.New(migrations.Steps, ".")
	if err != nil {
		return err
	}
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer db.Close()
	driver, err := migratepgx.WithInstance(db, &migratepgx.Config{})
	if err != nil {
		return err
	}
	m, err := migrate.NewWithInstance("embedded", steps, "postgres", driver)
	if err != nil {
		return err
	}
	defer m.Close()

	// A step is one transaction that ends by clearing the dirty mark. So a mark
	// left by a crash means that the step did not happen, and can be run again.
	if version, dirty, err := m.Version(); err == nil && dirty {
		previous := int(version) - 1
		if previous == 0 {
			previous = -1 // golang-migrate's "no version"
		}
		if err := m.Force(previous); err != nil {
			return err
		}
	}
	switch err := m.Up(); {
	case errors.Is(err, fs.ErrNotExist):
		return errNewerRelease
	case !errors.Is(err, migrate.ErrNoChange):
		return err
	}
	return nil
}

var errNewerRelease = errors.New("a newer release of carded has used it: upgrade this one")

// Upgraded brings the schema up to date inside a transaction that the caller ends, and
// calls do in it. The job queue's tables wait for the next [Open].
func Upgraded(ctx context.Context, tx pgx.Tx, do func(*Tx) error) error {
	steps, err := iofs.New(migrations.Steps, ".")
	if err != nil {
		return err
	}
	// A step that left the dirty mark did not happen.
	var version uint
	if err := tx.QueryRow(ctx, "SELECT version - dirty::int FROM schema_migrations").Scan(&version); err != nil {
		return err
	}
	if _, _, err := steps.ReadUp(version); err != nil {
		return errNewerRelease
	}
	for version, err := steps.Next(version); err == nil; version, err = steps.Next(version) {
		if err := runStep(ctx, tx, steps, version); err != nil {
			return fmt.Errorf("migrate the database to version %d: %w", version, err)
		}
	}
	_, err = runIn(ctx, tx, do)
	return err
}

func runStep(ctx context.Context, tx pgx.Tx, steps source.Driver, version uint) error {
	step, _, err := steps.ReadUp(version)
	if err != nil {
		return err
	}
	defer step.Close()
	sql, err := io.ReadAll(step)
	if err == nil {
		_, err = tx.Exec(ctx, fmt.Sprintf("UPDATE schema_migrations SET version = %d;\n%s", version, sql))
	}
	return err
}
