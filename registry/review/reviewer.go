// Package review builds the one review that every front end draws, and records the
// rulings that answer it.
//
// A review and the approval that follows are worked out by the same code from the
// same stored material, so an approval covers exactly what its review showed.
package review

import (
	"log/slog"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/inventory"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Reviewer builds reviews, and records the rulings that answer them.
type Reviewer struct {
	store     *store.Store
	view      *view.View
	gate      *access.Gate
	asked     *asked.Counter
	inventory *inventory.Inventory
	advisor   Advisor
	log       *slog.Logger
}

// NewReviewer returns a reviewer that orders its queue by what the counter has counted.
func NewReviewer(db *store.Store, v *view.View, gate *access.Gate, counter *asked.Counter, inv *inventory.Inventory, advisor Advisor, log *slog.Logger) *Reviewer {
	return &Reviewer{db, v, gate, counter, inv, advisor, log}
}
