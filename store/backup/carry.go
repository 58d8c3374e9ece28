package backup

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/store/journal"
)

// A source is somewhere that may know what has taken trust away since the backup.
type source struct {
	name string
	store.Journal
	// flaw says why it may not know all of that. It is empty if nothing is known against it.
	flaw string
}

const oldDatabase = "the old database"

// readOldDatabase changes nothing, even in a database of an earlier release.
func (d Database) readOldDatabase(ctx context.Context, found contents) source {
	old := source{name: oldDatabase}
	if found.newestKey == nil {
		old.flaw = "is gone"
		return old
	}
	errRollBack := errors.New("roll back")
	err := d.transact(ctx, func(tx pgx.Tx) error {
		err := store.Upgraded(ctx, tx, func(t *store.Tx) (err error) {
			old.Journal, err = t.Journal(ctx)
			return err
		})
		if err != nil {
			return err
		}
		return errRollBack
	})
	if !errors.Is(err, errRollBack) {
		return source{name: oldDatabase, flaw: fmt.Sprintf("cannot be read: %v", err)}
	}
	return old
}

func readJournal(dir, instance string) source {
	found, err := journal.Read(dir, instance)
	s := source{name: "the journal in " + dir, Journal: found.Journal}
	switch {
	case err != nil:
		s.flaw = fmt.Sprintf("cannot be read: %v", err)
	case len(found.Files) == 0:
		s.flaw = "is missing"
	case found.Checkpoint == nil:
		s.flaw = "is damaged, or was not kept up"
	case found.LacksReplica:
		s.flaw = "lacks the file of a replica that may have run for longer"
	}
	return s
}

// against returns the source as it stands to a backup. It drops what is older than that, such
// as an operator's token which the backup has since replaced.
func (s source) against(backup store.Checkpoint) source {
	switch {
	case s.Checkpoint == nil:
		s.Entries = slices.DeleteFunc(s.Entries, func(e store.JournalEntry) bool { return e.ReadAt.Before(backup.LastAct) })
	case s.Checkpoint.Instance != backup.Instance:
		return source{name: s.name, flaw: "is another registry's"}
	case s.Checkpoint.LastAct.Before(backup.LastAct):
		return source{name: s.name, flaw: "is older than the backup"}
	case s.Checkpoint.Held:
		s.flaw = "was itself on hold after a restore"
	}
	return s
}

func (s source) lastAct() time.Time {
	if s.Checkpoint == nil {
		return time.Time{}
	}
	return s.Checkpoint.LastAct
}

// carryOver repeats in a restored database what has taken trust away since its backup, and
// begins the hold unless some source is sure to know all of that.
func (done *Restored) carryOver(ctx context.Context, t *store.Tx, old source, journalDir string, ring keyring, taken time.Time) error {
	backup, err := t.Checkpoint(ctx)
	if err != nil {
		return err
	}
	old, file := old.against(backup), readJournal(journalDir, backup.Instance).against(backup)
	// The database has the last word, unless it has itself been put back to an earlier time.
	if old.Checkpoint != nil && old.lastAct().Before(file.lastAct()) {
		old = source{name: old.name, flaw: "is older than the journal"}
	}
	sources := []source{old, file}
	for _, s := range sources {
		if s.flaw != "" {
			done.Flaws = append(done.Flaws, s.name+" "+s.flaw)
		}
		if s.Checkpoint != nil || len(s.Entries) > 0 {
			done.Sources = append(done.Sources, s.name)
		}
	}
	if old.Checkpoint == nil && file.Checkpoint != nil {
		done.KnownUntil = file.Checkpoint.At
	}
	t.RecordRestore("", "registry.restored", "registry", "From the backup of "+taken.UTC().Format(time.RFC3339)+".")
	if len(done.Sources) > 0 {
		entries := done.withoutLostKeys(journal.Merge(file.Journal, old.Journal).Entries, ring)
		if done.Carried, err = t.CarryOver(ctx, entries, "Carried over from "+strings.Join(done.Sources, " and ")+"."); err != nil {
			return fmt.Errorf("carry over what has taken trust away: %w", err)
		}
	}
	// A journal that ends before the old database's own restore cannot make up for what that lost.
	wasHeld := old.Checkpoint != nil && old.Checkpoint.Held
	done.Held = len(done.Flaws) == len(sources) || wasHeld || backup.Held
	if backup.Held {
		done.Flaws = append(done.Flaws, "the backup was made on hold")
	}
	if done.Held {
		t.Hold()
		t.RecordRestore("", "hold.began", "registry", strings.Join(done.Flaws, "; "))
	}
	return nil
}

// withoutLostKeys leaves out every rotation if the key file lacks the newest key, with
// which the registry could not start.
func (done *Restored) withoutLostKeys(entries []store.JournalEntry, ring keyring) []store.JournalEntry {
	var newest ed25519.PublicKey
	var since time.Time
	for _, e := range entries {
		if e.Key != nil && e.Key.ActiveFrom.After(since) {
			newest, since = e.Key.Public, e.Key.ActiveFrom
		}
	}
	done.LostKey = newest != nil && ring.index(newest) < 0
	return slices.DeleteFunc(entries, func(e store.JournalEntry) bool { return e.Key != nil && done.LostKey })
}
