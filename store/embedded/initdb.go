//go:build linux || darwin

package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// noVersion is the major version of a cluster that does not exist yet.
const noVersion = 0

// The C locale keeps indexes valid across upgrades of the C library. Trust is
// safe because only we can reach the socket.
var initdbArgs = []string{
	"--username=" + superuser,
	"--encoding=UTF8",
	"--locale=C",
	"--auth-local=trust",
	"--auth-host=reject",
}

// clusterVersion returns the major version that wrote the cluster in dir, or
// noVersion if dir is missing or empty.
func clusterVersion(dir string) (int, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	if len(entries) == 0 {
		return noVersion, nil
	}
	text, err := os.ReadFile(filepath.Join(dir, "PG_VERSION"))
	if err != nil {
		return 0, fmt.Errorf("%s is not a cluster; restore it or move it away: %w", dir, err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= noVersion {
		return 0, fmt.Errorf("%s is not a cluster; restore it or move it away: PG_VERSION holds %.20q", dir, text)
	}
	return major, nil
}

// create makes the cluster. It appears whole or not at all, because initdb
// works in a staging folder that is renamed once it has succeeded.
func (c *cluster) create(ctx context.Context) error {
	c.log.Info("creating the database", "dir", c.dir)
	staging := c.sibling(stagingName)
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := c.account.own(staging); err != nil {
		return err
	}

	initdb, err := c.run("initdb", staging, slices.Concat(initdbArgs, c.profile.initdb))
	if err != nil {
		return err
	}
	if err := initdb.wait(ctx); err != nil {
		return err
	}

	// This makes way if an empty folder was there, and fails on any other.
	if err := os.Remove(c.dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(staging, c.dir); err != nil {
		return err
	}
	return syncDir(filepath.Dir(c.dir))
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
