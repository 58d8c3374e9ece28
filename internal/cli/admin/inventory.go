package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Inventory is `carded inventory`.
type Inventory struct {
	Server    string           `group:"Filters" help:"A server's id, or a part of its name."`
	Release   string           `group:"Filters" placeholder:"TEXT" help:"A part of a package URL, an address or a program's name, or a whole digest."`
	Person    string           `group:"Filters" placeholder:"NAME" help:"A person."`
	Device    string           `group:"Filters" placeholder:"NAME" help:"A device's name or id."`
	Host      string           `group:"Filters" placeholder:"NAME" help:"A host, such as claude-code."`
	Guarded   bool             `group:"Filters" xor:"guarded" help:"Only what is guarded now."`
	Unguarded bool             `group:"Filters" xor:"guarded" help:"Only what is not."`
	State     v1.SightingState `group:"Filters" enum:",running,stopped,cut_off,refused,not_heard_from,configured,removed" default:"" placeholder:"STATE" help:"running, stopped, cut_off, refused, not_heard_from, configured or removed."`
	Since     cli.PastTime     `group:"Filters" placeholder:"TIME" help:"Last seen since a time, or how long ago, such as 7d."`

	Revocation string `placeholder:"ID" help:"List the devices that ran what a revocation reaches, and which have cut it off."`
	Limit      uint   `placeholder:"N" help:"The most sightings to print (default: all)."`
	CSV        bool   `name:"csv" help:"Export every sighting that matches as CSV."`
	remote.Flags
}

func (c *Inventory) filter() v1.InventoryFilter {
	filter := v1.InventoryFilter{Server: c.Server, Release: c.Release, Person: c.Person, Device: c.Device, Host: c.Host, State: c.State, Since: c.Since.Time}
	if c.Guarded || c.Unguarded {
		filter.Guarded = yesOrNo(c.Guarded)
	}
	return filter
}

// Validate refuses the flags that would have no effect.
func (c *Inventory) Validate() error {
	switch {
	case c.Revocation != "" && (c.CSV || c.Limit > 0 || c.filter() != v1.InventoryFilter{}):
		return errors.New("--revocation takes no filter, --limit or --csv")
	case c.CSV && (c.JSON || c.Limit > 0):
		return errors.New("--csv takes neither --json nor --limit")
	}
	return nil
}

// Run carries out the command.
func (c *Inventory) Run(ctx context.Context, out *terminal.Printer) error {
	switch {
	case c.Revocation != "":
		return c.exposure(ctx, out)
	case c.CSV:
		return c.export(ctx, out)
	}
	var list v1.SightingList
	for sighting, err := range c.Client().Inventory(ctx, c.filter()) {
		if err != nil {
			return err
		}
		if c.Limit > 0 && uint(len(list.Sightings)) == c.Limit {
			out.Warnf("There are more sightings than --limit.")
			break
		}
		list.Sightings = append(list.Sightings, sighting)
	}
	return out.Result(c.JSONFlag, list, func() {
		rows := [][]string{{"DEVICE", "PERSON", "HOST", "SERVER", "RELEASE", "GUARDED", "STATE", "FIRST SEEN", "LAST SEEN"}}
		for _, s := range list.Sightings {
			rows = append(rows, []string{
				s.DeviceName(), s.Person, s.Host, cmp.Or(terminal.Shorten(s.ServerName, terminal.NameWidth), "-"), s.Release(),
				yesOrNo(s.Guarded), s.State.Words(), terminal.Timestamp(s.FirstSeen), terminal.Timestamp(s.LastSeen),
			})
		}
		out.Listing(rows, "No sighting matches. Guards and `carded audit --submit` feed the inventory.")
	})
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func (c *Inventory) export(ctx context.Context, out *terminal.Printer) error {
	body, err := c.Client().ExportInventory(ctx, c.filter())
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err := io.Copy(out.Out, body); err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}

func (c *Inventory) exposure(ctx context.Context, out *terminal.Printer) error {
	exposure, err := c.Client().Exposure(ctx, c.Revocation)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, exposure, func() {
		out.Linef("The revocation of the %s.", exposure.Revocation.Target)
		out.Linef("%s", exposure.Message)
		rows := [][]string{{"OUTCOME", "DEVICE", "PERSON", "HOST", "RELEASE", "STATE", "LAST RAN"}}
		for _, d := range exposure.Devices {
			for _, s := range d.Sightings {
				rows = append(rows, []string{d.Outcome.Words(), d.DeviceName(), d.Person, s.Host, s.Release(), s.State.Words(), terminal.Timestamp(s.LastRan)})
			}
		}
		if len(rows) > 1 {
			out.Table(rows)
		}
	})
}

// sayWhoRan follows a revocation with the devices that it concerns. The revocation holds
// whether or not the caller may read the inventory, so a failure says nothing.
func sayWhoRan(ctx context.Context, out *terminal.Printer, client *apiclient.OrgClient, id string) {
	if exposure, err := client.BriefExposure(ctx, id, namedDevices); err == nil && len(exposure.Devices) > 0 {
		var names v1.Users
		for _, d := range exposure.Devices {
			names.Latest = append(names.Latest, d.Witness)
		}
		for _, count := range exposure.Counts {
			names.Devices += count
		}
		out.Linef("Seen with it: %s.", names.Names())
		out.Linef("Guards report their cuts within seconds. Follow them with `carded inventory --revocation %s`.", id)
	}
}

// namedDevices is how many devices the answer to a revocation names.
const namedDevices = 10
