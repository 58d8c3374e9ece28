package admin

import (
	"cmp"
	"context"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Devices is `carded devices`.
type Devices struct {
	List   devicesListCmd   `cmd:"" default:"withargs" help:"List enrolled devices, with when each last called."`
	Revoke devicesRevokeCmd `cmd:"" help:"End one device's token, at once and on every replica."`
}

type devicesListCmd struct {
	Search string `placeholder:"TEXT" help:"A part of the name or person, or the id of a device or enrollment."`
	Ended  bool   `help:"Include the expired and revoked ones."`
	remote.Flags
}

func (c *devicesListCmd) Run(ctx context.Context, out *terminal.Printer) error {
	all, err := apiclient.Collect(c.Client().Devices(ctx, v1.DeviceFilter{Search: c.Search, Ended: c.Ended}))
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, v1.DeviceList{Devices: all}, func() {
		rows := [][]string{{"ID", "NAME", "PERSON", "ENROLLED BY", "LAST USED", "EXPIRES"}}
		for _, d := range all {
			rows = append(rows, []string{d.ID, d.Name, d.Person, cmp.Or(d.EnrollmentID, "sign-in"), terminal.Timestamp(d.LastUsedAt), ending(d.ExpiresAt, d.RevokedAt)})
		}
		out.Listing(rows, "There are no such devices.")
	})
}

type devicesRevokeCmd struct {
	ID   string `arg:"" help:"The device's id."`
	Note string `help:"Why, for the record."`
	remote.Flags
}

func (c *devicesRevokeCmd) Run(ctx context.Context, out *terminal.Printer) error {
	device, err := c.Client().RevokeDevice(ctx, c.ID, c.Note)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, device, func() { out.Linef("Revoked the device %s (%s).", device.Name, device.ID) })
}
