// Package account keeps organisations and tokens, and says whom a token stands for.
package account

import (
	"log/slog"
	"sync"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Accounts manages organisations and their tokens.
type Accounts struct {
	store *store.Store
	view  *view.View
	gate  *access.Gate
	log   *slog.Logger
	uses  lastUses

	warnOfGuessable sync.Once
}

// New returns the accounts in a database.
func New(db *store.Store, v *view.View, gate *access.Gate, log *slog.Logger) *Accounts {
	return &Accounts{store: db, view: v, gate: gate, log: log}
}
