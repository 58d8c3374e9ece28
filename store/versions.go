package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
)

// Version is one step in a server's history. A server that goes back to an
// earlier surface takes a new step with the earlier digest.
type Version struct {
	Number    int
	Digest    card.Fingerprint
	Label     string
	CreatedAt time.Time
	// ThinnedBefore counts the thinned versions just before it. Only [Queries.Versions] sets it.
	ThinnedBefore int
}

// digestColumn is a scan target for a digest stored as bytes.
type digestColumn struct{ value *card.Fingerprint }

// ScanBytes implements [pgtype.BytesScanner].
func (d digestColumn) ScanBytes(data []byte) error {
	copy(d.value[:], data)
	return nil
}

func (v *Version) columns() []any {
	return []any{&v.Number, digestColumn{&v.Digest}, jsonOf(&v.Label), &v.CreatedAt}
}

// NewVersion is a version to store, with the documents that its content names.
type NewVersion struct {
	ServerID string
	Number   int
	Digest   card.Fingerprint
	Content  card.Surface
}

// AddVersions stores versions of servers that the transaction has put, with the
// raw documents behind them.
func (t *Tx) AddVersions(versions []NewVersion, documents map[string]card.Document) error {
	type hashes struct{ body, bundle []byte }
	byURL, blobs := map[string]hashes{}, map[[sha256.Size]byte][]byte{}
	keep := func(body []byte) []byte {
		if body == nil {
			return nil
		}
		hash := sha256.Sum256(body)
		blobs[hash] = body
		return hash[:]
	}
	contents := make([][]byte, len(versions))
	for i, v := range versions {
		content, err := jsonout.Marshal(&v.Content)
		if err != nil {
			return err
		}
		contents[i] = keep(content)
		for _, url := range v.Content.Documents {
			if _, done := byURL[url]; !done {
				byURL[url] = hashes{keep(documents[url].Body), keep(documents[url].Bundle)}
			}
		}
	}
	// Crawls that share documents take them in the same order, so they cannot deadlock.
	for _, hash := range slices.SortedFunc(maps.Keys(blobs), func(a, b [sha256.Size]byte) int { return bytes.Compare(a[:], b[:]) }) {
		t.change("SELECT keep_blob($1, $2)", hash[:], blobs[hash])
	}
	for i, v := range versions {
		t.change("INSERT INTO versions (server_id, number, digest, label, content_hash, launches) VALUES ($1, $2, $3, $4, $5, $6)",
			v.ServerID, v.Number, v.Digest[:], jsonOf(&v.Content.Version), contents[i], jsonOf(new(launchesOf(v.Content))))
		for _, url := range v.Content.Documents {
			t.change("INSERT INTO version_documents VALUES ($1, $2, $3, $4, $5)", v.ServerID, v.Number, url, byURL[url].body, byURL[url].bundle)
		}
	}
	return nil
}

// keptVersions is how many of a server's latest versions are never thinned.
const keptVersions = 20

// ThinBehind drops the facts and documents of the versions that some new ones push out of their
// servers' latest, unless a ruling or a revocation names one or it was the server's first of its
// day. A later revocation still knows its digest and its launches.
func (t *Tx) ThinBehind(versions []NewVersion) {
	for _, version := range versions {
		if version.Number > keptVersions {
			t.batch.Queue("SELECT thin_version($1, $2)", version.ServerID, version.Number-keptVersions)
		}
	}
}

// These read a version's facts, and select the versions that still have them.
const (
	versionContent = "coalesce(content, (SELECT body FROM blobs WHERE hash = content_hash))"
	notThinned     = " AND (content IS NOT NULL OR content_hash IS NOT NULL) "
)

// Launches are the keys of a version's packages and commands.
type Launches struct {
	Packages []string `json:"packages,omitempty"`
	Commands []string `json:"commands,omitempty"`
}

func launchesOf(s card.Surface) Launches {
	return Launches{s.Facts.Of(card.KindPackage).Keys(), s.Facts.Of(card.KindCommand).Keys()}
}

// RuledLaunches returns the launches of each of a server's versions that was approved or rejected.
func (q Queries) RuledLaunches(ctx context.Context, serverID string) ([]Launches, error) {
	return collect(ctx, q, scanLaunches, `
		SELECT launches, content FROM versions WHERE server_id = $1
			AND number IN (SELECT number FROM approvals WHERE server_id = $1 AND outcome IN ('approved', 'rejected'))`, serverID)
}

func scanLaunches(row pgx.Row) (launches Launches, err error) {
	var inRow *card.Surface
	if err = row.Scan(jsonOf(&launches), jsonOf(&inRow)); inRow != nil {
		launches = launchesOf(*inRow)
	}
	return launches, err
}

// Versions returns a server's versions below a number, newest first.
func (q Queries) Versions(ctx context.Context, serverID string, below, limit int) ([]Version, error) {
	return collect(ctx, q, func(row pgx.Row) (v Version, err error) {
		err = row.Scan(append(v.columns(), &v.ThinnedBefore)...)
		return v, err
	}, `
		SELECT number, digest, label, created_at, number - 1 - lead(number, 1, 0) OVER (ORDER BY number DESC)
		FROM versions WHERE server_id = $1 AND number < $2`+notThinned+"ORDER BY number DESC LIMIT $3",
		serverID, below, limit)
}

// Version returns one version with its facts.
func (q Queries) Version(ctx context.Context, serverID string, number int) (v Version, content card.Surface, err error) {
	err = q.db.QueryRow(ctx, "SELECT number, digest, label, created_at, "+versionContent+" FROM versions WHERE server_id = $1 AND number = $2"+notThinned,
		serverID, number).Scan(append(v.columns(), jsonOf(&content))...)
	return v, content, notFound(err)
}

// VersionKey names one version of one server.
type VersionKey struct {
	ServerID string
	Number   int
}

// Surfaces returns the facts of several versions. It fails unless all exist.
func (q Queries) Surfaces(ctx context.Context, keys []VersionKey) (map[VersionKey]card.Surface, error) {
	ids, numbers := make([]string, len(keys)), make([]int, len(keys))
	for i, key := range keys {
		ids[i], numbers[i] = key.ServerID, key.Number
	}
	rows, err := q.db.Query(ctx, `
		SELECT server_id, number, `+versionContent+` FROM unnest($1::text[], $2::integer[]) AS wanted (server_id, number)
		JOIN versions USING (server_id, number) WHERE true`+notThinned, ids, numbers)
	if err != nil {
		return nil, err
	}
	surfaces := make(map[VersionKey]card.Surface, len(keys))
	var key VersionKey
	var surface card.Surface
	found, err := pgx.ForEachRow(rows, []any{&key.ServerID, &key.Number, jsonOf(&surface)}, func() error {
		surfaces[key], surface = surface, card.Surface{}
		return nil
	})
	if err == nil && found.RowsAffected() < int64(len(keys)) {
		return nil, ErrNotFound
	}
	return surfaces, err
}

// VersionNumber returns the number of a server's last version with a digest.
func (q Queries) VersionNumber(ctx context.Context, serverID string, digest card.Fingerprint) (number int, err error) {
	err = q.db.QueryRow(ctx, "SELECT number FROM versions WHERE server_id = $1 AND digest = $2"+notThinned+"ORDER BY number DESC LIMIT 1",
		serverID, digest[:]).Scan(&number)
	return number, notFound(err)
}

// Document returns one of the raw documents behind a version. For an empty
// url it prefers one with a bundle.
func (q Queries) Document(ctx context.Context, serverID string, number int, url string) (card.Document, error) {
	var doc card.Document
	err := q.db.QueryRow(ctx, `
		SELECT d.url, body.body, bundle.body FROM version_documents d
		JOIN blobs body ON body.hash = d.body LEFT JOIN blobs bundle ON bundle.hash = d.bundle
		WHERE d.server_id = $1 AND d.number = $2 AND $3 IN (d.url, '')
		ORDER BY d.bundle IS NULL, d.url LIMIT 1`, serverID, number, url).Scan(&doc.URL, &doc.Body, &doc.Bundle)
	return doc, notFound(err)
}
