package packages

import (
	"context"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/review"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// edit changes a local server that a transaction has locked. Nothing is stored before [edit.save].
type edit struct {
	tx      *store.Tx
	watcher *review.Watcher
	// server has its rulings attached as they are stored. surface is that of its current version.
	server  *trust.Server
	surface card.Surface

	// saved is the server as it is stored, and announced as it last had its consequences.
	saved, announced trust.Server
	versions         []store.NewVersion
	// documents are those that new versions bring, and storedWith has a version for each other.
	documents  map[string]card.Document
	storedWith map[string]int
}

// edit starts to change a server. A new one has no number.
func (p *Packages) edit(ctx context.Context, tx *store.Tx, locked *trust.Server) (e *edit, err error) {
	e = &edit{tx: tx, watcher: p.watcher, server: locked, documents: map[string]card.Document{}, storedWith: map[string]int{}}
	if locked.Number > 0 {
		if err := tx.AttachRulings(ctx, locked); err != nil {
			return nil, err
		}
		e.surface, err = e.version(ctx, locked.Number)
		// These may have changed since the version was stored.
		e.surface.Signatures, e.surface.Release = locked.Signatures, locked.Release
	}
	e.saved, e.announced = *locked, *locked
	return e, err
}

// version reads a stored version, of which a new one can then be made.
func (e *edit) version(ctx context.Context, number int) (card.Surface, error) {
	_, surface, err := e.tx.Version(ctx, e.server.ID, number)
	for _, url := range surface.Documents {
		e.storedWith[url] = number
	}
	return surface, err
}

// list makes a surface the server's current one, and returns the version that has it.
func (e *edit) list(surface card.Surface, documents ...card.Document) store.NewVersion {
	state := trust.NewState(surface, surface.Summary(), nil)
	version := store.NewVersion{ServerID: e.server.ID, Number: e.server.Number, Digest: state.Digest, Content: surface}
	if state.Digest != e.server.Digest {
		version.Number++
		e.versions = append(e.versions, version)
	}
	for _, document := range documents {
		e.documents[document.URL] = document
	}
	e.server.State, e.server.Number, e.surface = state, version.Number, surface
	return version
}

// save stores the server and its new versions.
func (e *edit) save(ctx context.Context) (err error) {
	switch s := e.server; {
	case s.Number != e.saved.Number || !s.Equal(e.saved.State) || s.Watch != e.saved.Watch || !s.OutdatedAt.Equal(e.saved.OutdatedAt):
		e.tx.PutServer(s)
	case !s.SeenAt.Equal(e.saved.SeenAt):
		e.tx.MarkSeen(store.Seen{ServerID: s.ID, At: s.SeenAt})
	}
	for _, version := range e.versions {
		for _, url := range version.Content.Documents {
			if _, have := e.documents[url]; have {
				continue
			}
			if e.documents[url], err = e.tx.Document(ctx, e.server.ID, e.storedWith[url], url); err != nil {
				return err
			}
		}
	}
	e.saved = *e.server
	return e.tx.AddVersions(e.versions, e.documents)
}

// finish saves the server, and gives it what follows: an automatic approval, or an alert.
// The edit can go on afterwards, with that approval attached.
func (e *edit) finish(ctx context.Context) error {
	if err := e.save(ctx); err != nil {
		return err
	}
	return e.react(ctx)
}

// react is the part of [edit.finish] that comes after saving.
func (e *edit) react(ctx context.Context) error {
	e.tx.ThinBehind(e.versions)
	before := e.announced
	e.versions, e.announced = nil, *e.server
	if err := e.tx.Flush(ctx); err != nil {
		return err
	}
	if err := e.watcher.React(ctx, e.tx, []review.Update{{Before: &before, After: e.server, Surface: e.surface}}); err != nil {
		return err
	}
	if err := e.tx.Flush(ctx); err != nil {
		return err
	}
	return e.tx.AttachRulings(ctx, e.server)
}

// baseline returns the owner's approval, held against the current surface, or nil.
func (e *edit) baseline(ctx context.Context) (*trust.Baseline, error) {
	return review.Compared(ctx, e.tx.Queries, e.server, e.surface)
}
