// Package journal keeps a [store.Journal] in files, so that a restore can carry it over when
// the database is gone.
//
// Each running replica has a file to itself, journal-INSTANCE-N.jsonl. Every line is a
// part of the journal, and later lines replace what earlier ones say.
package journal

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/store"
)

const (
	extension = ".jsonl"
	// keptUp is a file's mode, until a write fails and it is given the mode behind. A change
	// of mode needs neither room on the disk nor a folder that can be written.
	keptUp, behind fs.FileMode = 0o600, 0o400
)

func prefix(instance string) string { return "journal-" + instance + "-" }

// readFile returns what a file holds. One that is damaged or behind has no checkpoint.
func readFile(path string) (store.Journal, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return store.Journal{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return store.Journal{}, err
	}
	sound := info.Mode()&(keptUp&^behind) != 0
	var parts []store.Journal
	for line := range bytes.Lines(text) {
		var part store.Journal
		if json.Unmarshal(line, &part) == nil {
			parts = append(parts, part)
		} else if bytes.HasSuffix(line, []byte("\n")) {
			sound = false // only the last line can be torn by a crash, and nobody was told of that one
		}
	}
	whole := Merge(parts...)
	if !sound {
		whole.Checkpoint = nil
	}
	return whole, nil
}

// Merge returns the latest entry about each subject, and the latest checkpoint.
func Merge(parts ...store.Journal) (whole store.Journal) {
	latest, now := map[string]store.JournalEntry{}, time.Now()
	for _, part := range parts {
		if part.Checkpoint != nil && (whole.Checkpoint == nil || !part.Checkpoint.At.Before(whole.Checkpoint.At)) {
			whole.Checkpoint = part.Checkpoint
		}
		for _, entry := range part.Entries {
			if !entry.ReadAt.Before(latest[entry.Subject].ReadAt) && (entry.Until.IsZero() || entry.Until.After(now)) {
				latest[entry.Subject] = entry
			}
		}
	}
	whole.Entries = slices.SortedFunc(maps.Values(latest), func(a, b store.JournalEntry) int { return cmp.Compare(a.Subject, b.Subject) })
	return whole
}

// Found is what a folder holds of one registry's journal.
type Found struct {
	store.Journal
	// Files are those that were read.
	Files []string
	// LacksReplica means that a replica was still running at the checkpoint, and its file is not here.
	LacksReplica bool
}

// Read returns the journal of an instance from the files of all replicas in a folder. With
// an error it returns what it could read.
func Read(dir, instance string) (found Found, failed error) {
	files, failed := os.ReadDir(dir)
	if errors.Is(failed, fs.ErrNotExist) {
		return found, nil
	}
	var parts []store.Journal
	present := map[string]bool{}
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), prefix(instance)) || filepath.Ext(file.Name()) != extension {
			continue
		}
		path := filepath.Join(dir, file.Name())
		part, err := readFile(path)
		if err != nil || part.Checkpoint != nil && part.Checkpoint.Instance != instance {
			failed = errors.Join(failed, err)
			continue
		}
		parts, found.Files = append(parts, part), append(found.Files, path)
		if part.Checkpoint != nil {
			present[part.Checkpoint.Replica] = true
		}
	}
	found.Journal = Merge(parts...)
	found.LacksReplica = found.Checkpoint != nil && slices.ContainsFunc(found.Checkpoint.Peers, func(peer string) bool { return !present[peer] })
	return found, failed
}

func encode(part store.Journal) ([]byte, error) {
	line, err := jsonout.Marshal(part)
	return append(line, '\n'), err
}

// compact replaces a file, or creates it, with one line that says the same. It returns its size.
func compact(path string) (int, error) {
	whole, err := readFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	line, err := encode(whole)
	if err != nil {
		return 0, err
	}
	return len(line), textfile.Write(path, line, keptUp)
}

// appendTo adds a line, and returns its size once it is on the disk. It opens the file
// each time, and so notices one that has been removed.
func appendTo(path string, part store.Journal) (int, error) {
	line, err := encode(part)
	if err != nil {
		return 0, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return 0, err
	}
	_, err = file.Write(line)
	return len(line), errors.Join(err, file.Sync(), file.Close())
}
