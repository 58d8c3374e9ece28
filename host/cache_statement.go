package host

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/carded-mcp/carded/internal/jsonout"
)

// A mirror with a subject has a file of its own, and two that it shares: that of the
// whole lists, which it only reads, and a common one. The common one has the pins, and every
// revocation that a statement has shown, so that a new subject does not start from nothing.

// unusedStatementAge is when a subject's file is removed, since subjects come and go.
const unusedStatementAge = 30 * 24 * time.Hour

// loadShared adds to what a mirror's own file gave.
func (c *cache) loadShared(l *lists) error {
	var wholeErr error
	if l.subject != nil && (!l.complete() || c.whole.isNewerThan(c.own)) {
		wholeErr = c.loadWhole(l)
	}
	common, found, err := c.common.read()
	if found {
		c.introduce(l, common)
		l.learnKeys(common.Lists.Keys)
		l.movePins(common.Lists.Pins)
		if common.Lists.Org == l.Org {
			l.adopt(pointersTo(common.Lists.Kept))
		}
	}
	return errors.Join(wholeErr, err)
}

// loadWhole decides by the whole lists if those are newer than the statement.
func (c *cache) loadWhole(l *lists) error {
	stored, found, err := c.whole.read()
	if !found {
		return err
	}
	c.introduce(l, stored)
	whole := lists{record: record{Org: l.Org, Pins: l.Pins, Keys: l.Keys}}
	err = whole.absorb(stored.Lists)
	if l.complete() && (!whole.complete() || whole.allowlist.Sequence <= l.allowlist.Sequence) {
		l.adopt(whole.inForce())
		return nil // they may be from before a rotation, and are not needed
	}
	whole.subject = l.subject
	whole.keep(l.inForce())
	*l = whole
	return err
}

func (c *cache) saveCommon(l lists) error {
	stored, _, _ := c.common.read() // what cannot be read is overwritten
	l.learnKeys(stored.Lists.Keys)
	l.movePins(stored.Lists.Pins)
	common := lists{record: record{Org: l.Org, Pins: l.Pins, Keys: l.Keys}}
	common.revocations.Lifted = l.revocations.Lifted
	common.keep(pointersTo(stored.Lists.Kept))
	common.keep(l.inForce())
	next := cacheFile{common.record, c.seal(l.Org)}
	// Most saves change nothing here, and a write waits for the disk.
	before, _ := jsonout.Marshal(stored)
	if after, err := jsonout.Marshal(next); err == nil && bytes.Equal(before, after) {
		return nil
	}
	return c.common.write(next)
}

func (f *file) isNewerThan(other *file) bool {
	info, err := os.Stat(f.path)
	otherInfo, otherErr := os.Stat(other.path)
	return err == nil && (otherErr != nil || !info.ModTime().Before(otherInfo.ModTime()))
}

func (c *cache) removeUnusedStatements() {
	entries, _ := os.ReadDir(c.config.CacheDir) // what is missed is found next time
	for _, entry := range entries {
		if is, _ := filepath.Match("statement-*.json", entry.Name()); !is {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unusedStatementAge {
			_ = os.Remove(filepath.Join(c.config.CacheDir, entry.Name()))
		}
	}
}
