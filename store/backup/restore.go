package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/store"
)

// Restored is what an operator must know after a restore.
type Restored struct {
	// SetAside is where the earlier key file went, if it had to make way.
	SetAside string
	// NewerKey says that the key file has a key which the database has yet to learn.
	NewerKey bool
	// LostKey says that the key was rotated after the backup, and the key file lacks the new one.
	LostKey bool

	// Carried is what had taken trust away since the backup, as far as Sources knew.
	Carried store.Carried
	Sources []string
	// KnownUntil is when the journal was last written, if it was the only source.
	KnownUntil time.Time
	// Flaws say what is wrong with each source that may not know all.
	Flaws []string
	// Held says that the registry will hold everything for review.
	Held bool
}

// Files says where a registry keeps what is not in its database.
type Files struct {
	KeyFile, JournalDir string
}

// Restore replaces the database, brings its schema up to date and carries over what has taken
// trust away, all in one transaction. It then sees to the key file. It never discards a
// key, and only reads the journal. Without overwrite it replaces nothing.
func (a *Archive) Restore(ctx context.Context, db Database, files Files, overwrite bool) (done Restored, err error) {
	keyFile := files.KeyFile
	if err := db.awaitIdle(ctx); err != nil {
		return done, err
	}
	found, err := db.survey(ctx)
	if err != nil {
		return done, err
	}
	ring, err := readKeyFile(keyFile)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing && !errors.Is(err, errNoKeys) {
		return done, err
	}
	keep := ring.holdsAll(a.keys)
	switch {
	case found.hasTables && !found.isRegistry:
		return done, errors.New("the database has tables that are not a registry's; restore into an empty one")
	case found.hasTables && !overwrite:
		return done, errors.New("the database already holds a registry; --force replaces it")
	case !keep && !missing && !overwrite:
		return done, fmt.Errorf("%s lacks the backup's keys; --force sets it aside", keyFile)
	}

	// The keys are staged first, so that a folder which cannot take them is found
	// while the database is still as it was.
	staged := keyFile + ".restoring"
	if !keep {
		ring = a.keys.continuedBy(ring)
		if err := os.MkdirAll(filepath.Dir(keyFile), 0o700); err != nil {
			return done, err
		}
		if err := textfile.Write(staged, ring.encode(), private); err != nil {
			return done, err
		}
		defer os.Remove(staged)
	}
	dump, err := a.zip.Open(dumpEntry)
	if err != nil {
		return done, err
	}
	defer dump.Close()
	old := db.readOldDatabase(ctx, found)
	err = db.transact(ctx, func(tx pgx.Tx) error {
		if err := db.load(ctx, tx, found.schema, dump); err != nil {
			return err
		}
		return store.Upgraded(ctx, tx, func(t *store.Tx) error { return done.carryOver(ctx, t, old, files.JournalDir, ring, a.Taken) })
	})
	if err != nil {
		return Restored{}, err
	}
	if !keep {
		if !missing {
			done.SetAside = keyFile + ".replaced-" + time.Now().UTC().Format("20060102T150405.000Z")
			err = os.Rename(keyFile, done.SetAside)
		}
		if err == nil {
			err = os.Rename(staged, keyFile)
		}
		if err != nil {
			return done, fmt.Errorf("the database is restored, but not the key file; restore again with --force: %w", err)
		}
	}
	found, err = db.survey(ctx)
	done.NewerKey = !ring.newest().Equal(found.newestKey)
	return done, err
}
