package audit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/host/sighting"
	"github.com/carded-mcp/carded/internal/textfile"
)

// maxFileListBytes is far above the names of all files that one user's audits read.
const maxFileListBytes = 16 << 20

// TellInventory tells the registry what some files have configured, given the result of their
// audit. What they no longer have is removed, as is all of a file that was told of and is now
// deleted. It also passes on what guards that were killed could not tell.
func TellInventory(ctx context.Context, registry host.Config, files []config.File, result Result) error {
	client, told := host.NewClient(registry), fileList{sighting.Dir(registry)}
	defer sighting.Open(ctx, client, told.dir, slog.New(slog.DiscardHandler)).Close()
	kept, deleted := told.read()
	var report v1.SightingReport
	unreadable := map[string]bool{}
	for _, file := range files {
		if _, err := file.Read(); err != nil {
			unreadable[absolute(file.Path)] = true // its entries may all be there still
		} else {
			report.Files = append(report.Files, hashOf(absolute(file.Path)))
		}
	}
	for _, f := range result.Servers {
		if path := absolute(f.File); !f.Disabled && !unreadable[path] {
			report.Seen = append(report.Seen, v1.Seen{Use: f.use, Host: f.Host, State: v1.SightingConfigured, Guarded: f.enforced, Monitored: f.monitored, File: hashOf(path)})
			kept = append(kept, path)
		}
	}
	for _, path := range deleted {
		report.Files = append(report.Files, hashOf(path))
	}
	if len(report.Seen)+len(report.Files) == 0 {
		return nil
	}
	if most := max(len(report.Seen), len(report.Files)); most > v1.MaxSeenPerReport {
		return fmt.Errorf("the inventory takes at most %d entries and files from one audit, and this one has %d: name fewer files", v1.MaxSeenPerReport, most)
	}
	receipt, err := sighting.Send(ctx, client, report)
	switch {
	case sighting.HasNoInventory(err):
		return nil
	case err != nil:
		return fmt.Errorf("the inventory was not told: %w", err)
	}
	told.write(kept)
	if receipt.LeftOut > 0 {
		return fmt.Errorf("the inventory has no room for %d of the entries: this device, or its token, is at its limit", receipt.LeftOut)
	}
	return nil
}

// hashOf stands for a file, whose path stays on this machine.
func hashOf(path string) card.Fingerprint { return sha256.Sum256([]byte(path)) }

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// fileList keeps, in a folder, the paths of the files that the inventory has entries of. Without
// it, those of a deleted file stay until the inventory forgets them, so losing it is no error.
type fileList struct{ dir string }

func (l fileList) path() string { return filepath.Join(l.dir, "audited-files") }

func (l fileList) read() (present, deleted []string) {
	var paths []string
	if data, err := textfile.ReadBytes(l.path(), maxFileListBytes); l.dir == "" || err != nil || json.Unmarshal(data, &paths) != nil {
		return nil, nil
	}
	for _, path := range paths {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			deleted = append(deleted, path)
		} else {
			present = append(present, path)
		}
	}
	return present, deleted
}

func (l fileList) write(paths []string) {
	data, err := json.Marshal(slices.Compact(slices.Sorted(slices.Values(paths))))
	if l.dir != "" && err == nil && os.MkdirAll(l.dir, 0o700) == nil {
		_ = textfile.Write(l.path(), data, 0o600) // see [fileList]
	}
}
