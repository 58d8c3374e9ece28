package packages

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Unprobed returns an organisation's servers whose candidates nobody has run, oldest first.
// It leaves out those that are rejected, revoked, or have an invalid provenance. The caller
// checks who may know of them.
func (p *Packages) Unprobed(ctx context.Context, org string) (all []*trust.Server, err error) {
	now := p.view.Now()
	err = p.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if server.Owner == org && server.Release != nil && !server.ToolsKnown && server.Signature.Status != card.Invalid &&
			awaitsRuling(server, server.Baseline(org)) && !isRevoked(s, server, now) {
			all = append(all, server)
		}
		return true
	})
	return all, err
}

// awaitsRuling reports whether the server lists a candidate that has not been turned down.
func awaitsRuling(server *trust.Server, baseline *trust.Baseline) bool {
	return server.HasCandidate(baseline) && server.Rejection(server.Owner) == nil
}

// Probed is what a probe saw of a candidate.
type Probed struct {
	ServerID string
	// Digest is that of the server's version that was probed.
	Digest card.Fingerprint
	// Content is the digest of the file that was installed, as a [card.File] has it.
	Content string
	// Observation is a marshalled [card.Observation].
	Observation []byte
}

// AddObservation adds what a probe saw to a candidate, if that is still what was probed.
// What an earlier probe saw stays, so no report can hide growth. The caller checks that
// the actor may report for the organisation.
func (p *Packages) AddObservation(ctx context.Context, actor access.Actor, org string, probed Probed) error {
	document := card.Document{URL: fmt.Sprintf("probe#%x", sha256.Sum256(probed.Observation)), Body: probed.Observation}
	seen, err := readObservation(document.URL, probed.Observation)
	if err != nil {
		return err
	}
	return p.view.Write(ctx, func(tx *store.Tx) error {
		locked, err := tx.LockServers(ctx, probed.ServerID)
		if err != nil {
			return err
		}
		if len(locked) == 0 || locked[0].Owner != org {
			return failure.NoSuch("server")
		}
		e, err := p.edit(ctx, tx, locked[0])
		if err != nil {
			return err
		}
		baseline, err := e.baseline(ctx)
		switch {
		case err != nil:
			return err
		case e.server.Digest != probed.Digest:
			return failure.New(failure.Conflict, "the server has changed since it was probed")
		case !awaitsRuling(e.server, baseline):
			return failure.New(failure.Conflict, "the server has no candidate that waits for a ruling")
		case !slices.ContainsFunc(e.server.Release.Content, func(f card.File) bool { return f.Digest == probed.Content }):
			return failure.New(failure.Conflict, "the probe ran other bytes than the candidate has")
		}
		surface := e.surface
		surface.Facts = card.Union(surface.Facts, seen.Facts)
		surface.Documents = slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(surface.Documents), document.URL))))
		e.list(surface, document)
		if err := trail.Record(tx, p.view.Now(), actor, trail.Act{Org: org, Action: "server.probed", Subject: e.server.ID}, e.server.Summary); err != nil {
			return err
		}
		return e.finish(ctx)
	})
}

func readObservation(url string, observation []byte) (card.Listing, error) {
	seen, err := card.ReadObservation(url, observation, card.Reported)
	if err != nil || len(seen.Endpoints()) > 0 {
		return seen, failure.New(failure.Invalid, "the observation is not one of a server on stdio")
	}
	return seen, nil
}
