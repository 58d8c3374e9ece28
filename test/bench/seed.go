package main

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

const seedBatch = 500

// seedUpTo stores the servers as their crawls and approvals would have. No crawl is
// due for a year, so their invented names are never looked up.
func (b *bench) seedUpTo(ctx context.Context, size int) error {
	var stored int
	if err := b.db.Pool().QueryRow(ctx, "SELECT count(*) FROM servers").Scan(&stored); err != nil || stored >= size {
		return err
	}
	fmt.Fprintf(os.Stderr, "storing %d servers\n", size)
	batches, batchCtx := errgroup.WithContext(ctx)
	batches.SetLimit(runtime.NumCPU())
	for first := 0; first < size; first += seedBatch {
		batches.Go(func() error {
			return b.db.Write(batchCtx, func(tx *store.Tx) error { return seedRange(batchCtx, tx, first, min(first+seedBatch, size)) })
		})
	}
	if err := batches.Wait(); err != nil {
		return err
	}
	_, err := b.db.Pool().Exec(ctx, "VACUUM ANALYZE")
	return err
}

func seedRange(ctx context.Context, tx *store.Tx, first, end int) error {
	if stored, err := tx.LockServers(ctx, idOf("srv", first)); err != nil || len(stored) > 0 {
		return err // a run that was interrupted got this far
	}
	now := time.Now()
	var origins []store.NewOrigin
	var versions []store.NewVersion
	var approvals []trust.Baseline
	documents := map[string]card.Document{}
	for number := first; number < end; number++ {
		s := sampleOf(number)
		content, document, err := s.read()
		if err != nil {
			return err
		}
		server := &trust.Server{
			ID: idOf("srv", number), OriginID: idOf("ori", number), Number: 1, SeenAt: now,
			State: trust.NewState(content, content.Summary(), []string{s.endpoint()}),
		}
		tx.PutServer(server)
		origins = append(origins, store.NewOrigin{
			ID: server.OriginID, URL: s.site, Address: s.site, Location: trust.Location(s.site), NextCrawlAt: now.AddDate(1, 0, 0),
		})
		versions = append(versions, store.NewVersion{ServerID: server.ID, Number: 1, Digest: server.Digest, Content: content})
		documents[document.URL] = document
		if s.approved() {
			approvals = append(approvals, trust.Baseline{Coverage: trust.NewCoverage(content, nil, trust.Terms{}), Ruling: trust.Ruling{
				ID: idOf("apr", number), Org: org, ServerID: server.ID, Number: 1, Digest: server.Digest,
				Outcome: trust.Approved, By: "operator", At: now,
			}})
		}
	}
	if err := tx.AddVersions(versions, documents); err != nil {
		return err
	}
	for _, baseline := range approvals {
		tx.AddRuling(baseline.Ruling, baseline.Coverage)
	}
	_, err := tx.AddOrigins(ctx, origins) // it runs at once, before the queued writes that refer to it
	return err
}

func (s sample) read() (card.Surface, card.Document, error) {
	document := card.Document{URL: s.site + cardPath, Body: s.card()}
	reading, err := card.Read(document.URL, s.site, document.Body)
	if err != nil {
		return card.Surface{}, document, err
	}
	return card.Merge(reading.Listings)[0], document, nil
}

const cardPath = "/.well-known/mcp.json"

// idOf returns an id of the form that the registry makes.
func idOf(prefix string, number int) string {
	sum := sha256.Sum256(fmt.Append(nil, prefix, number))
	return prefix + "_" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:20])
}
