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

// WriteUrgently is [View.Write] for a short transaction that changes only revocations or
// tokens. It waits for no crawl, diff or policy.
func (v *View) WriteUrgently(ctx context.Context, do func(*store.Tx) error) error {
	return v.store.WriteUrgently(ctx, do, func() error { return notLoaded(v.CatchUpUrgently(ctx)) })
}

// LoadWrite brings the view up to a write that has committed.
func (v *View) LoadWrite(ctx context.Context) error { return notLoaded(v.CatchUp(ctx)) }

func notLoaded(err error) error {
	if err == nil {
		return nil
	}
	return errors.Join(failure.New(failure.Unavailable, "the change is stored, but this replica has not loaded it yet"), err)
}

// CatchUp syncs the view.
func (v *View) CatchUp(ctx context.Context) error { return shared(ctx, v.Sync) }

// CatchUpUrgently syncs the view's keys, tokens and revocations.
func (v *View) CatchUpUrgently(ctx context.Context) error { return shared(ctx, v.syncUrgent) }

// shared lets a sync go on even if its caller hangs up, since others wait for it too.
func shared(ctx context.Context, sync func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), syncPatience)
	defer cancel()
	return sync(ctx)
}
