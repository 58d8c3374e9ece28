// Package export gives what an organisation allows to hosts that enforce nothing
// but a list: as the MCP Registry API, or for their own allowlists.
package export

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/directory"
	"github.com/carded-mcp/carded/trust/hosts"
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

// Latest stands for the newest version of a server that may be used.
const Latest = "latest"

// DirectoryQuery selects a page of what an organisation allows.
type DirectoryQuery struct {
	// Search is text to find in names. Version is one to have, [Latest], or empty for any.
	Search, Version string
	// UpdatedSince leaves out the active entries that have not changed since.
	UpdatedSince time.Time
	// Deleted includes, without their addresses, the versions that were once
	// approved and are not allowed now, so that a mirror learns to drop them.
	Deleted bool
	// After and AfterVersion are the server's id and the version of the last entry of
	// the page before.
	After, AfterVersion string
	Limit               int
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
		// The page before may have ended among one server's versions.
		for name, server := range s.Catalog.Directory(actor.Org, max(after-1, 0), q.Search) {
			versions := entriesOf(s, actor.Org, name, server, now)
			if server.ID == q.After {
				versions = versions[slices.IndexFunc(versions, func(entry directory.Entry) bool { return entry.Version == q.AfterVersion })+1:]
			}
			for _, entry := range versions {
				if !q.selects(entry) {
					continue
				}
				more = len(entries) == q.Limit
				if more {
					return nil
				}
				if entries == nil {
					entries = make([]directory.Entry, 0, q.Limit)
				}
				entries = append(entries, entry)
			}
		}
		return nil
	})
	return entries, more, err
}

func (q DirectoryQuery) selects(entry directory.Entry) bool {
	return (q.Deleted || entry.Active()) && !entry.UpdatedAt.Before(q.UpdatedSince) &&
		(q.Version == "" || q.Version == entry.Version || q.Version == Latest && entry.IsLatest)
}

// Versions returns a server's entries by its name, the newest first: all, or the one with
// a version. One that is not allowed is not found, because some hosts take no notice of
// an entry's status.
func (e *Exports) Versions(actor access.Actor, name, version string) (entries []directory.Entry, err error) {
	now := e.view.Now()
	err = e.view.Read(now, func(s *view.State) error {
		if err := e.gate.Check(s, actor, access.Consult, actor.Org); err != nil {
			return err
		}
		if server := s.Catalog.Named(actor.Org, name); server != nil {
			q := DirectoryQuery{Version: version}
			entries = slices.DeleteFunc(entriesOf(s, actor.Org, name, server, now), func(entry directory.Entry) bool { return !q.selects(entry) })
		}
		if len(entries) == 0 {
			return failure.NoSuch("server")
		}
		return nil
	})
	return entries, err
}

func entriesOf(s *view.State, org, name string, server *trust.Server, now time.Time) []directory.Entry {
	approvedAt := now
	if baseline := server.Baseline(org); baseline != nil {
		approvedAt = baseline.At
	}
	entries := directory.Entries(s.Catalog.Export(org, name, server, now), approvedAt)
	// Each of these can give or take an address. A mirror loses nothing by hearing too much.
	updatedAt := time.UnixMilli(max(server.SequenceFor(org), s.Organizations[org].Sequence, s.RevocationMark(org).Sequence))
	// An entry can lapse by age alone and leave another the latest, so that is always news.
	if slices.ContainsFunc(entries, func(entry directory.Entry) bool { return !entry.Active() }) {
		updatedAt = now
	}
	for i := range entries {
		entries[i].UpdatedAt = updatedAt
	}
	return entries
}

// Allowlist writes an organisation's list for a host, which is guarded unless that is nil.
func (e *Exports) Allowlist(ctx context.Context, actor access.Actor, org string, host *hosts.Host, guarded *hosts.Guarded) (hosts.Allowlist, error) {
	source, err := e.Source(ctx, actor, org)
	if err != nil {
		return hosts.Allowlist{}, err
	}
	list, err := host.Allowlist(source, guarded)
	if errors.Is(err, hosts.ErrBadOptions) {
		err = failure.BadInput(err)
	}
	return list, err
}

// Source returns all that an organisation allows, and the revocations in force for it.
func (e *Exports) Source(ctx context.Context, actor access.Actor, org string) (source hosts.Source, err error) {
	if err := e.gate.EnterOrg(actor, access.Consult, org); err != nil {
		return source, err
	}
	now := e.view.Now()
	var after int64
	err = e.view.InSteps(ctx, now, func(s *view.State) (done bool) {
		for name, server := range s.Catalog.Directory(org, after, "") {
			if export := s.Catalog.Export(org, name, server, now); !export.IsEmpty() {
				source.Allowed = append(source.Allowed, export)
			} else if server.Baseline(org) != nil && s.Catalog.DecideServer(org, server, now).Verdict != trust.Deny {
				source.Guardable = append(source.Guardable, s.Catalog.ExportName(org, server))
			}
			after = server.Position
			if e.view.Interrupted(ctx) {
				return false
			}
		}
		source.Revoked = slices.DeleteFunc(s.Revocations(org), func(r *trust.Revocation) bool { return !r.LiftedAt.IsZero() })
		source.Monitor = s.Catalog.Monitors(org)
		return true
	})
	return source, err
}
