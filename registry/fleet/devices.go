package fleet

import (
	"cmp"
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
)

// Devices lists an organisation's devices.
func (f *Fleet) Devices(ctx context.Context, actor access.Actor, org string, filter v1.DeviceFilter, page paging.Page) (v1.DeviceList, error) {
	err := cmp.Or(f.gate.EnterOrg(actor, access.Curate, org), page.CheckCursor(store.DevicePrefix), failure.CheckText("search", filter.Search, false))
	if err == nil {
		err = f.accounts.StoreUses(ctx)
	}
	if err != nil {
		return v1.DeviceList{}, err
	}
	rows, err := f.store.Devices(ctx, store.DeviceFilter{Org: org, Search: filter.Search, InForceAt: f.inForceAt(filter.Ended)}, page.Cursor, page.Size()+1)
	rows, next := paging.Trim(rows, page, func(t store.Token) string { return t.ID })
	return v1.DeviceList{Devices: paging.Map(rows, deviceOf), NextCursor: next}, err
}

// Device returns one device.
func (f *Fleet) Device(ctx context.Context, actor access.Actor, org, id string) (v1.Device, error) {
	if err := f.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.Device{}, err
	}
	if !ids.Is(store.DevicePrefix, id) {
		return v1.Device{}, failure.New(failure.NotFound, "name the device by its id, which starts with dev_; `carded devices` lists them")
	}
	row, err := f.store.Urgent().Device(ctx, org, id)
	return deviceOf(row), failure.Missing(err, "device")
}

// RevokeDevice ends one device's token and its streams, on every replica.
func (f *Fleet) RevokeDevice(ctx context.Context, actor access.Actor, org, id, note string) (v1.Device, error) {
	device, err := f.Device(ctx, actor, org, id)
	if err != nil {
		return v1.Device{}, err
	}
	token, err := f.accounts.RevokeToken(ctx, actor, id, note)
	device.RevokedAt = token.RevokedAt
	return device, err
}

func deviceOf(t store.Token) v1.Device {
	return v1.Device{
		ID: t.ID, Name: t.Name, Org: t.Org, Person: t.Person, EnrollmentID: t.EnrollmentID,
		EnrolledAt: t.CreatedAt, LastUsedAt: t.LastUsedAt, ExpiresAt: t.ExpiresAt, RevokedAt: t.RevokedAt,
	}
}
