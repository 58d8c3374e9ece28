package registry

import (
	"context"
	"math"
	"strconv"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
)

// Version is one step in a server's history.
type Version = store.Version

// VersionList is a page of a server's history, newest first.
type VersionList struct {
	Versions   []Version `json:"versions"`
	NextCursor string    `json:"next_cursor"`
}

// Versions lists a server's history.
func (r *Registry) Versions(ctx context.Context, actor Actor, serverID string, page Page) (list VersionList, err error) {
	if _, err := r.server(actor, browse, everyone, serverID); err != nil {
		return list, err
	}
	below, err := page.number(math.MaxInt32)
	if err != nil {
		return list, err
	}
	versions, err := r.store.Versions(ctx, serverID, below, page.size()+1)
	list.Versions, list.NextCursor = trim(versions, page, func(v Version) string { return strconv.Itoa(v.Number) })
	return list, err
}

// VersionDetail is a version with all of its facts.
type VersionDetail struct {
	Version
	Name       string          `json:"name"`
	Facts      card.Facts      `json:"facts"`
	Signatures card.Signatures `json:"signatures" doc:"As they stood when the version was first seen."`
	Documents  []string        `json:"documents" doc:"The URLs of the raw documents behind the version."`
}

// Diff lists what changed from this version to another.
func (v VersionDetail) Diff(to VersionDetail) card.Changes { return card.Diff(v.server(), to.server()) }

func (v VersionDetail) server() card.Server {
	return card.Server{Name: v.Name, Version: v.Label, Facts: v.Facts, Signatures: v.Signatures}
}

// Version returns a version by its number, by its digest, or as "latest".
func (r *Registry) Version(ctx context.Context, actor Actor, serverID, which string) (VersionDetail, error) {
	number, err := r.versionNumber(ctx, actor, serverID, which)
	if err != nil {
		return VersionDetail{}, err
	}
	version, content, err := r.store.Version(ctx, serverID, number)
	return VersionDetail{version, content.Name, content.Facts, content.Signatures, content.Documents}, missing(err, "version")
}

func (r *Registry) versionNumber(ctx context.Context, actor Actor, serverID, which string) (int, error) {
	server, err := r.server(actor, browse, everyone, serverID)
	if err != nil {
		return 0, err
	}
	if which == "latest" {
		return server.Number, nil
	}
	if number, err := strconv.ParseInt(which, 10, 32); err == nil {
		return int(number), nil
	}
	var digest card.Fingerprint
	if digest.UnmarshalText([]byte(which)) != nil {
		return 0, errorf(Invalid, "name a version by its number, by its digest, or as latest")
	}
	number, err := r.store.VersionNumber(ctx, serverID, digest)
	return number, missing(err, "version")
}

// Diff compares two versions of a server.
func (r *Registry) Diff(ctx context.Context, actor Actor, serverID, from, to string) (card.Changes, error) {
	before, err := r.Version(ctx, actor, serverID, from)
	if err != nil {
		return nil, err
	}
	after, err := r.Version(ctx, actor, serverID, to)
	if err != nil {
		return nil, err
	}
	return before.Diff(after), nil
}

// Document returns a raw document behind a version, byte for byte, with its
// bundle. An empty url means the version's signed document, or else its first.
func (r *Registry) Document(ctx context.Context, actor Actor, serverID, which, url string) (card.Document, error) {
	number, err := r.versionNumber(ctx, actor, serverID, which)
	if err != nil {
		return card.Document{}, err
	}
	if err := checkNote("url", url, false); err != nil {
		return card.Document{}, err
	}
	doc, err := r.store.Document(ctx, serverID, number, url)
	return doc, missing(err, "document")
}
