package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// measureImport imports packages, so that no crawl follows and is counted too.
func (b *bench) measureImport(ctx context.Context) error {
	const entries = 10000
	source := fmt.Sprintf("https://registry.example/%d", time.Now().Unix())
	c, err := b.meter.measure(func() (int, error) {
		var total v1.ImportCounts
		for first := 0; first < entries; first += v1.MaxImportBatch {
			request := v1.ImportRequest{Source: source}
			for number := first; number < first+v1.MaxImportBatch; number++ {
				request.Entries = append(request.Entries, jsontext.Value(fmt.Sprintf(`{"server":{"name":%q,"version":"1.0.0",`+
					`"description":"Lets an assistant read the records of a workspace.","packages":[{"registryType":"npm",`+
					`"identifier":"example-%d","version":"1.0.0","transport":{"type":"stdio"}}]}}`, sampleOf(number).name, number)))
			}
			result, err := b.operator.Import(ctx, request)
			if err != nil {
				return 0, err
			}
			total.Add(result.ImportCounts)
		}
		if total.ListingsAdded != entries {
			return 0, fmt.Errorf("only %d of %d entries were listed", total.ListingsAdded, entries)
		}
		return entries, nil
	})
	if err == nil {
		b.printCost("Import of registry entries", c)
	}
	return err
}

func (b *bench) measureRevocationList(ctx context.Context) error {
	const revocations, batch = 100_000, 100
	for first := 0; first < revocations; first += batch {
		err := b.db.Write(ctx, func(tx *store.Tx) (err error) {
			for number := first; number < first+batch && err == nil; number++ {
				err = tx.AddRevocation(ctx, trust.Revocation{
					ID: idOf("rev", number), Target: trust.Target{Endpoint: sampleOf(-1 - number).endpoint()}, Reason: "Compromised.", RevokedAt: time.Now(),
				}, "operator")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, name := range []string{"Sign and fetch a list of 100,000 revocations", "Fetch it again"} {
		if err := timed(name, func() error { _, err := b.download(ctx, "/v1/revocations.jws"); return err }); err != nil {
			return err
		}
	}
	return nil
}
