// Package export gives what an organisation allows to hosts that enforce nothing
// but a list: as the MCP Registry API, or for their own allowlists.
package export

import (
	"context"
	"slices"
	"time"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/directory"
)

// Exports lists what organisations allow.
type Exports struct {
	view *view.View
	gate *access.Gate
	// site is the registry's URL.
	site string
}

// New returns the exports of the registry at a URL.
func New(v *view.View, gate *access.Gate, site string) *Exports { return &Exports{v, gate, site} }

// DirectoryQuery selects a page of what an organisation allows.
type DirectoryQuery struct {
	// Search is text to find in names, and Version a label to have, or empty for any.
	Search, Version string
	// UpdatedSince leaves out the active entries that have not changed since.
	UpdatedSince time.Time
	// Deleted includes, without their addresses, the servers that were once
	// approved and are not allowed now, so that a mirror learns to drop them.
	Deleted bool
	// After is the id of the last server of the page before.
	After string
	Limit int
}

// Directory lists what the actor's organisation allows, for the MCP Registry API.
// It also reports whether there is more.
func (e *Exports) Directory(actor access.Actor, q DirectoryQuery) (entries []directory.Entry, more bool, err error) {
	now := e.view.Now()
	err = e.view.Read(now, func(s *view.State) error {
		if err := e.gate.Check(s, actor, access.Consult, actor.Org); err != nil {
			return err
		}
		after, err := actor.PositionOf(s, q.After)
		if err != nil {
			return err
		}
		for name, server := range s.Catalog.Directory(actor.Org, after, q.Search) {
			entry := entryOf(s, actor.Org, name, server, now)
			if !entry.Active() && !q.Deleted || entry.UpdatedAt.Before(q.UpdatedSince) || q.Version != "" && q.Version != entry.Version() {
				continue
			}
			more = len(entries) == q.Limit
			if more {
				break
			}
			if entries == nil {
				entries = make([]directory.Entry, 0, q.Limit)
			}
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, more, err
}

// DirectoryEntry returns one server by its name. One that is not allowed is not
// found, because some hosts take no notice of an entry's status.
func (e *Exports) DirectoryEntry(actor access.Actor, name, version string) (entry directory.Entry, err error) {
	now := e.view.Now()
	err = e.view.Read(now, func(s *view.State) error {
		if err := e.gate.Check(s, actor, access.Consult, actor.Org); err != nil {
			return err
		}
		if server := s.Catalog.Named(actor.Org, name); server != nil {
			entry = entryOf(s, actor.Org, name, server, now)
			if entry.Active() && (version == "" || version == entry.Version()) {
				return nil
			}
		}
		return failure.NoSuch("server")
	})
	return entry, err
}

func entryOf(s *view.State, org, name string, server *trust.Server, now time.Time) directory.Entry {
	// An entry can lapse by age alone, so one that has is always news.
	entry := directory.Entry{Export: s.Catalog.Export(org, name, server, now), PublishedAt: now, UpdatedAt: now}
	if baseline := server.Baseline(org); baseline != nil && !entry.IsEmpty() {
		entry.PublishedAt = baseline.At
		// Each of these can give or take an address. A mirror loses nothing by hearing too much.
		entry.UpdatedAt = time.UnixMilli(max(server.Sequence, s.Organizations[org].Sequence, s.RevocationMark(org).Sequence))
	}
	return entry
}

// All returns all that an organisation allows, and the revocations in force
// for it, from which hosts' own allowlists are written.
func (e *Exports) All(ctx context.Context, actor access.Actor, org string) (exports []trust.Export, revoked []*trust.Revocation, err error) {
	if err := e.gate.EnterOrg(actor, access.Consult, org); err != nil {
		return nil, nil, err
	}
	now := e.view.Now()
	var after int64
	err = e.view.InSteps(ctx, now, func(s *view.State) (done bool) {
		for name, server := range s.Catalog.Directory(org, after, "") {
			if export := s.Catalog.Export(org, name, server, now); !export.IsEmpty() {
				exports = append(exports, export)
			}
			after = server.Position
			if e.view.Interrupted(ctx) {
				return false
			}
		}
		revoked = slices.DeleteFunc(s.Revocations(org), func(r *trust.Revocation) bool { return !r.LiftedAt.IsZero() })
		return true
	})
	return exports, revoked, err
}
