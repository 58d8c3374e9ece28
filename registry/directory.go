package registry

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/directory"
)

// BasePath is the secret address at which hosts that send no token read what an
// organisation allows.
type BasePath struct {
	Org string `json:"org"`
	// URL is empty when the base path is off.
	URL string `json:"url,omitempty" doc:"Give this to hosts as the registry's URL; they add /v0.1. It is not shown again."`
}

// SetBasePath gives an organisation a new base path in place of any that it has,
// or turns that off.
func (r *Registry) SetBasePath(ctx context.Context, actor Actor, org string, on bool) (BasePath, error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return BasePath{}, err
	}
	path, action := BasePath{Org: org}, "base_path.disabled"
	var hash []byte
	if on {
		key := strings.ToLower(rand.Text())
		sum := hashSecret(key)
		path.URL, hash, action = strings.TrimRight(r.config.Issuer, "/")+"/r/"+key, sum[:], "base_path.rotated"
	}
	return path, r.write(ctx, func(tx *store.Tx) error {
		tx.SetBaseKey(org, hash)
		return record(r, tx, actor, act{org: org, action: action, subject: "base path"}, BasePath{Org: org})
	})
}

// ByBaseKey returns the actor that a base path stands for: a host of its organisation.
func (r *Registry) ByBaseKey(key string) (actor Actor, err error) {
	err = r.view.read(r.now(), func(s *state) error {
		org, found := s.orgsByBaseKey[hashSecret(key)]
		if !found {
			return noSuch("registry")
		}
		actor = Actor{Name: "base path", Role: Host, Org: org}
		return nil
	})
	return actor, err
}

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
func (r *Registry) Directory(actor Actor, q DirectoryQuery) (entries []directory.Entry, more bool, err error) {
	now := r.now()
	err = r.view.read(now, func(s *state) error {
		if err := s.enter(actor, consult, actor.Org); err != nil {
			return err
		}
		after, err := s.positionOf(actor, q.After)
		if err != nil {
			return err
		}
		for name, server := range s.catalog.Roster(actor.Org, after, q.Search) {
			entry := s.entry(actor.Org, name, server, now)
			if !entry.Active() && !q.Deleted || entry.UpdatedAt.Before(q.UpdatedSince) || q.Version != "" && q.Version != entry.Version() {
				continue
			}
			if more = len(entries) == q.Limit; more {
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
func (r *Registry) DirectoryEntry(actor Actor, name, version string) (entry directory.Entry, err error) {
	now := r.now()
	err = r.view.read(now, func(s *state) error {
		if err := s.enter(actor, consult, actor.Org); err != nil {
			return err
		}
		if server := s.catalog.Named(actor.Org, name); server != nil {
			if entry = s.entry(actor.Org, name, server, now); entry.Active() && (version == "" || version == entry.Version()) {
				return nil
			}
		}
		return noSuch("server")
	})
	return entry, err
}

func (s *state) entry(org, name string, server *trust.Server, now time.Time) directory.Entry {
	// An entry can lapse by age alone, so one that has is always news.
	entry := directory.Entry{Export: s.catalog.Export(org, name, server, now), PublishedAt: now, UpdatedAt: now}
	if consent := server.Consent(org); consent != nil && !entry.IsEmpty() {
		entry.PublishedAt = consent.ApprovedAt
		// Each of these can give or take an address. A mirror loses nothing by hearing too much.
		entry.UpdatedAt = time.UnixMilli(max(server.Sequence, s.organizations[org].Sequence, s.revocationMark(org).sequence))
	}
	return entry
}

// Exports returns all that an organisation allows, and the revocations in force
// for it, from which hosts' own allowlists are written.
func (r *Registry) Exports(ctx context.Context, actor Actor, org string) (exports []trust.Export, revoked []*trust.Revocation, err error) {
	if err := r.enterOrg(actor, consult, org); err != nil {
		return nil, nil, err
	}
	now := r.now()
	var after int64
	err = r.view.inSteps(ctx, now, func(s *state) (done bool) {
		for name, server := range s.catalog.Roster(org, after, "") {
			if export := s.catalog.Export(org, name, server, now); !export.IsEmpty() {
				exports = append(exports, export)
			}
			if after = server.Position; r.view.interrupted(ctx) {
				return false
			}
		}
		revoked = slices.DeleteFunc(s.revocations(org), func(r *trust.Revocation) bool { return !r.LiftedAt.IsZero() })
		return true
	})
	return exports, revoked, err
}
