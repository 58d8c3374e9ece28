package view

import (
	"context"
	"slices"
	"time"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// uncompared is a baseline for which no comparison is stored.
type uncompared struct {
	server   *trust.Server
	baseline *trust.Baseline
	key      store.ComparisonKey
}

func (u uncompared) versions() (approved, current store.VersionKey) {
	return store.VersionKey{ServerID: u.server.ID, Number: u.baseline.Number}, store.VersionKey{ServerID: u.server.ID, Number: u.server.Number}
}

const (
	// comparedAtOnce bounds how many versions are in memory at a time.
	comparedAtOnce = 100
	// savePatience keeps a database that takes no writes from holding up the feed.
	savePatience = 5 * time.Second
)

// compare completes the baselines that were read. Crawls store the comparisons, so as a
// rule none is left to work out. After an upgrade some are, and those are stored for next time.
func (v *View) compare(ctx context.Context, updates []serverUpdate, stored map[store.ComparisonKey]trust.Comparison) error {
	var missing []uncompared
	for _, update := range updates {
		for _, org := range update.ruled {
			baseline := update.Baseline(org)
			if baseline == nil || !baseline.NeedsFacts(update.Server) {
				continue
			}
			key := store.KeyOf(baseline, update.Server)
			if comparison, found := stored[key]; found {
				baseline.Apply(comparison, update.Server)
			} else {
				missing = append(missing, uncompared{update.Server, baseline, key})
			}
		}
	}
	made := map[store.ComparisonKey]trust.Comparison{}
	for batch := range slices.Chunk(missing, comparedAtOnce) {
		if err := v.compareAnew(ctx, batch, made); err != nil {
			return err
		}
	}
	if len(made) > 0 {
		ctx, cancel := context.WithTimeout(ctx, savePatience)
		defer cancel()
		if err := v.store.Write(ctx, func(tx *store.Tx) error { return tx.PutComparisons(made) }); err != nil {
			v.log.Warn("cannot store how servers differ from their approvals, so the next start will work that out again", "error", err)
		}
	}
	return nil
}

func (v *View) compareAnew(ctx context.Context, batch []uncompared, made map[store.ComparisonKey]trust.Comparison) error {
	var needed []store.VersionKey
	for _, u := range batch {
		approved, current := u.versions()
		for _, version := range [...]store.VersionKey{approved, current} {
			if _, done := made[u.key]; !done && !slices.Contains(needed, version) {
				needed = append(needed, version)
			}
		}
	}
	surfaces, err := v.store.Feed().Surfaces(ctx, needed)
	if err != nil {
		return err
	}
	for _, u := range batch {
		if _, done := made[u.key]; !done {
			approved, current := u.versions()
			made[u.key] = u.baseline.NewComparison(surfaces[approved], surfaces[current], u.server).Brief()
		}
		u.baseline.Apply(made[u.key], u.server)
	}
	return nil
}
