// Package sighting carries what guards and audits see to the registry's inventory.
package sighting

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
)

// Dir returns the folder, in the cache, for what is kept about one inventory. It is apart
// for each registry and organisation, so that nothing is ever told to another.
func Dir(config host.Config) string {
	if config.CacheDir == "" {
		return ""
	}
	name := sha256.Sum256(fmt.Appendf(nil, "%q", []string{strings.TrimRight(config.URL, "/"), config.Org, config.Token}))
	return filepath.Join(config.CacheDir, fmt.Sprintf("sightings-%x", name[:16]))
}

// Send sends a report in the name of this machine and its user.
func Send(ctx context.Context, client *host.Client, report v1.SightingReport) (v1.SightingReceipt, error) {
	report.Machine, _ = os.Hostname() // the registry has a word for a machine without a name
	if account, err := user.Current(); err == nil {
		report.User = account.Username
	}
	report.SentAt = time.Now()
	return client.ReportSightings(ctx, report)
}

// HasNoInventory reports whether an error is that of a registry from before the inventory.
func HasNoInventory(err error) bool {
	failure, ok := errors.AsType[*host.Error](err)
	return ok && failure.Status == http.StatusNotFound
}
