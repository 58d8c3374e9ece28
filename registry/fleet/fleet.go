// Package fleet enrols devices, and keeps the enrollments whose keys admit them.
//
// A device is a host token with a name and a person. Each use renews it, and its secret never
// changes, so no lost answer, crash or second process can leave a device without a token.
package fleet

import (
	"time"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/account"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust/signed"
)

// Fleet manages enrollments and devices.
type Fleet struct {
	store    *store.Store
	view     *view.View
	gate     *access.Gate
	accounts *account.Accounts
	keys     func() signed.KeySet
}

// New returns the fleet of a registry whose lists are signed by the keys.
func New(db *store.Store, v *view.View, gate *access.Gate, accounts *account.Accounts, keys func() signed.KeySet) *Fleet {
	return &Fleet{db, v, gate, accounts, keys}
}

// errHeld is because the revocation of the caller, or of the key, may be among what was lost.
var errHeld = failure.New(failure.Conflict, "nothing can be enrolled while the registry is held after a restore")

// inForceAt is the time by which a list leaves out what has ended, or zero if it shows all.
func (f *Fleet) inForceAt(ended bool) time.Time {
	if ended {
		return time.Time{}
	}
	return f.view.Now()
}
