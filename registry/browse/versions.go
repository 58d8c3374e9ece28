package browse

import (
	"context"
	"math"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Versions lists a server's history.
func (b *Servers) Versions(ctx context.Context, actor access.Actor, serverID string, page paging.Page) (list v1.VersionList, err error) {
	if _, err := b.gate.Server(actor, access.Browse, view.Everyone, serverID); err != nil {
		return list, err
	}
	below, err := page.Number(math.MaxInt32)
	if err != nil {
		return list, err
	}
	versions, err := b.store.Versions(ctx, serverID, below, page.Size()+1)
	list.Versions, list.NextCursor = paging.Trim(paging.Map(versions, versionOf), page, func(v v1.Version) string { return strconv.Itoa(v.Number) })
	return list, err
}

// Version returns a version by its number, by its digest, or as "latest".
func (b *Servers) Version(ctx context.Context, actor access.Actor, serverID, which string) (v1.VersionDetail, error) {
	number, err := b.versionNumber(ctx, actor, serverID, which)
	if err != nil {
		return v1.VersionDetail{}, err
	}
	version, content, err := b.store.Version(ctx, serverID, number)
	return v1.VersionDetail{
		Version: versionOf(version), Name: content.Name, Facts: content.Facts, Signatures: content.Signatures, Documents: content.Documents,
	}, failure.Missing(err, "version")
}

func (b *Servers) versionNumber(ctx context.Context, actor access.Actor, serverID, which string) (int, error) {
	server, err := b.gate.Server(actor, access.Browse, view.Everyone, serverID)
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
		return 0, failure.New(failure.Invalid, "name a version by its number, by its digest, or as latest")
	}
	number, err := b.store.VersionNumber(ctx, serverID, digest)
	return number, failure.Missing(err, "version")
}

// Diff compares two versions of a server.
func (b *Servers) Diff(ctx context.Context, actor access.Actor, serverID, from, to string) (card.Changes, error) {
	before, err := b.Version(ctx, actor, serverID, from)
	if err != nil {
		return nil, err
	}
	after, err := b.Version(ctx, actor, serverID, to)
	if err != nil {
		return nil, err
	}
	return before.Diff(after), nil
}

// Document returns a raw document behind a version, byte for byte, with its
// bundle. An empty url means the version's signed document, or else its first.
func (b *Servers) Document(ctx context.Context, actor access.Actor, serverID, which, url string) (card.Document, error) {
	number, err := b.versionNumber(ctx, actor, serverID, which)
	if err != nil {
		return card.Document{}, err
	}
	if err := failure.CheckText("url", url, false); err != nil {
		return card.Document{}, err
	}
	doc, err := b.store.Document(ctx, serverID, number, url)
	return doc, failure.Missing(err, "document")
}

func versionOf(row store.Version) v1.Version {
	return v1.Version{Number: row.Number, Digest: row.Digest, Label: row.Label, CreatedAt: row.CreatedAt, ThinnedBefore: row.ThinnedBefore}
}
