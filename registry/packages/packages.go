// Package packages lists local servers, and follows the packages that they run at their
// indexes. It never runs a package.
package packages

import (
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/review"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Packages keeps each local server's releases in line with its package's index.
type Packages struct {
	store   *store.Store
	view    *view.View
	gate    *access.Gate
	watcher *review.Watcher
}

// New returns the packages in a database.
func New(db *store.Store, v *view.View, gate *access.Gate, watcher *review.Watcher) *Packages {
	return &Packages{store: db, view: v, gate: gate, watcher: watcher}
}
