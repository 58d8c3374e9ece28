package view

import (
	"context"
	"errors"
	"time"

	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
)

// syncPatience bounds the wait for a write to show in the view.
const syncPatience = 30 * time.Second

// Write commits a transaction, and returns once this replica decides by it.
func (v *View) Write(ctx context.Context, do func(*store.Tx) error) error {
	if err := v.store.Write(ctx, do); err != nil {
		return err
	}
	return v.LoadWrite(ctx)
}

// LoadWrite brings the view up to a write that has committed.
func (v *View) LoadWrite(ctx context.Context) error {
	if err := v.CatchUp(ctx); err != nil {
		return errors.Join(failure.New(failure.Unavailable, "the change is stored, but this replica has not loaded it yet"), err)
	}
	return nil
}

// CatchUp syncs the view. Others share that work, so it goes on even if the
// caller hangs up.
func (v *View) CatchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), syncPatience)
	defer cancel()
	return v.Sync(ctx)
}
