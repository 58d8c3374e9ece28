package main

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "github.com/carded-mcp/carded/api/v1"
)

const (
	farmSize = 1000
	// crawlWorkers is the registry's default.
	crawlWorkers = 16
)

func (b *bench) measureCrawls(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	f, err := newFarm(ctx, farmSize)
	if err != nil {
		return err
	}
	if err := errors.Join(
		os.WriteFile(b.path("ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.authority.Raw}), 0o600),
		os.WriteFile(b.path("root.json"), f.sigstore.TrustedRoot(), 0o600),
	); err != nil {
		return err
	}
	if err := b.restart(ctx, "--ca-file="+b.path("ca.pem"), "--trusted-root="+b.path("root.json")); err != nil {
		return err
	}
	makeDue := func() error {
		_, err := b.db.Pool().Exec(ctx, "UPDATE origins SET next_crawl_at = now() WHERE url = ANY($1)", f.urls)
		return err
	}

	if _, err := b.crawlAll(ctx, "First crawl of signed cards over TLS", f, func() error {
		_, err := b.operator.Import(ctx, v1.ImportRequest{URLs: f.urls})
		return err
	}); err != nil {
		return err
	}
	requests, err := b.crawlAll(ctx, "Recrawl of unchanged TLS origins", f, makeDue)
	if err != nil {
		return err
	}
	if err := b.measureBareClient(ctx, f, requests); err != nil {
		return err
	}

	var during cost
	_, err = b.crawlAll(ctx, "", f, func() error {
		if err := makeDue(); err != nil {
			return err
		}
		for begun := map[string][]recorded{}; len(begun) == 0 && ctx.Err() == nil; begun, _ = f.take() {
			time.Sleep(10 * time.Millisecond)
		}
		during, err = b.round(ctx, b.meter, b.decisions(b.replica))
		return err
	})
	if err == nil {
		printRow("Decision during a recrawl", fmt.Sprintf("%.0f/s, p99 %s", during.rate(), short(during.p99)), "", "")
	}
	return err
}

// crawlAll starts a crawl of every origin and waits until all are stored without
// failure. Its clock starts with the first request. It prints no row without a name.
func (b *bench) crawlAll(ctx context.Context, name string, f *farm, start func() error) (map[string][]recorded, error) {
	f.take()
	since := time.Now()
	c, err := b.meter.measure(func() (done int, err error) {
		for err = start(); done < farmSize && err == nil; {
			time.Sleep(100 * time.Millisecond)
			err = b.db.Pool().QueryRow(ctx, "SELECT count(*) FROM origins WHERE address = ANY($1) AND crawled_at > $2 AND failures = 0", f.urls, since).Scan(&done)
		}
		return done, err
	})
	requests, first := f.take()
	c.wall = time.Since(first)
	if err == nil && name != "" {
		b.printCost(name, c)
	}
	return requests, err
}

func (b *bench) measureBareClient(ctx context.Context, f *farm, requests map[string][]recorded) error {
	roots := x509.NewCertPool()
	roots.AddCert(f.authority)
	var workers errgroup.Group
	workers.SetLimit(crawlWorkers)
	began, total := time.Now(), 0
	for site, made := range requests {
		total += len(made)
		workers.Go(func() error { return replay(ctx, roots, site, made) })
	}
	err := workers.Wait()
	printRow(fmt.Sprintf("Bare client, the same %d requests an origin", total/len(requests)), fmt.Sprintf("%.0f/s", float64(len(requests))/time.Since(began).Seconds()), "", "")
	return err
}
