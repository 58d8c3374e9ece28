package main

import (
	"context"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// measureChangedStart gives every seeded server one more tool, behind the registry's back.
// The first start after that makes the diffs, as one after an upgrade does. Any later start
// finds them stored, as it does after crawls.
func (b *bench) measureChangedStart(ctx context.Context) error {
	if err := timed("Start-up again", func() error { return b.restart(ctx) }); err != nil {
		return err
	}
	b.Stop()
	b.replica = nil
	for first := 0; first < b.size; first += seedBatch {
		if err := b.db.Write(ctx, func(tx *store.Tx) error { return growRange(ctx, tx, first, min(first+seedBatch, b.size)) }); err != nil {
			return err
		}
	}
	if _, err := b.db.Pool().Exec(ctx, "VACUUM ANALYZE"); err != nil {
		return err
	}
	for _, name := range []string{"Start-up with all changed, and no diff stored", "Start-up with all changed"} {
		if err := timed(name, func() error { return b.restart(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func growRange(ctx context.Context, tx *store.Tx, first, end int) error {
	samples, ids := map[string]sample{}, []string{}
	for number := first; number < end; number++ {
		samples[idOf("srv", number)], ids = sampleOf(number), append(ids, idOf("srv", number))
	}
	servers, err := tx.LockServers(ctx, ids...)
	if err != nil {
		return err
	}
	var versions []store.NewVersion
	documents := map[string]card.Document{}
	for _, server := range servers {
		grown := samples[server.ID]
		grown.tools += server.Number
		content, document, err := grown.read()
		if err != nil {
			return err
		}
		server.Number++
		server.State = trust.NewState(content, content.Summary(), server.Confirmed)
		tx.PutServer(server)
		versions, documents[document.URL] = append(versions, store.NewVersion{ServerID: server.ID, Number: server.Number, Digest: server.Digest, Content: content}), document
	}
	return tx.AddVersions(versions, documents)
}
