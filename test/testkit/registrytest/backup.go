package registrytest

import (
	"os"
	"path/filepath"

	"github.com/carded-mcp/carded/store/backup"
	"github.com/carded-mcp/carded/store/embedded"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

func (c *Cluster) database() backup.Database {
	c.t.Helper()
	programs, err := embedded.FindPrograms(c.t.Context())
	check(c.t, err)
	return backup.Database{URL: c.DatabaseURL, Programs: programs}
}

// Backup writes an archive as `carded backup` does, and returns its path.
func (c *Cluster) Backup() string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "backup.zip")
	check(c.t, backup.Create(c.t.Context(), path, c.database(), c.KeyFile))
	return path
}

// Restore stops every replica, and does what `carded restore --force` does. The test must
// have closed its own connections. [Cluster.Replica] then starts the registry, at a new URL.
func (c *Cluster) Restore(path string) backup.Restored {
	c.t.Helper()
	c.stopAll()
	archive, err := backup.Open(path)
	check(c.t, err)
	defer archive.Close()
	done, err := archive.Restore(c.t.Context(), c.database(), backup.Files{KeyFile: c.KeyFile, JournalDir: filepath.Dir(c.KeyFile)}, true)
	check(c.t, err)
	return done
}

// LoseDatabase stops every replica, and leaves the cluster an empty database.
func (c *Cluster) LoseDatabase() {
	c.t.Helper()
	c.stopAll()
	c.DatabaseURL = pgtest.URL(c.t)
}

// LoseJournal stops every replica, and deletes the journal.
func (c *Cluster) LoseJournal() {
	c.t.Helper()
	c.stopAll()
	for _, path := range c.JournalFiles() {
		check(c.t, os.Remove(path))
	}
}

// JournalFiles returns the paths of the replicas' journals.
func (c *Cluster) JournalFiles() []string {
	c.t.Helper()
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(c.KeyFile), "journal-*.jsonl"))
	check(c.t, err)
	return paths
}

func (c *Cluster) stopAll() {
	for r := range c.running {
		r.Stop()
	}
}
