package ingest

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/internal/meter"
)

type metrics struct {
	crawls        map[string]prometheus.Counter
	crawlSeconds  prometheus.Histogram
	verifications map[card.SignatureStatus]prometheus.Counter
}

func newMetrics(factory promauto.Factory) *metrics {
	return &metrics{
		crawls: meter.Counters(factory, "carded_crawls_total", "Crawls stored, by outcome.", "outcome", "ok", "problems", "failed"),
		crawlSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "carded_crawl_duration_seconds", Help: "Time that crawls took.", Buckets: prometheus.ExponentialBuckets(0.01, 3, 9),
		}),
		verifications: meter.Counters(factory, "carded_verifications_total", "Sigstore bundles verified, by status.", "status", card.Valid, card.Invalid, card.Unverifiable),
	}
}

func (m *metrics) crawled(report crawler.Report, took time.Duration) {
	outcome := "ok"
	if report.Failed {
		outcome = "failed"
	} else if len(report.Problems) > 0 {
		outcome = "problems"
	}
	m.crawls[outcome].Inc()
	m.crawlSeconds.Observe(took.Seconds())
}

type countingVerifier struct {
	crawler.Verifier
	metrics *metrics
}

func (v countingVerifier) Verify(ctx context.Context, document, bundle []byte) card.Signature {
	signature := v.Verifier.Verify(ctx, document, bundle)
	if counter, ok := v.metrics.verifications[signature.Status]; ok {
		counter.Inc()
	}
	return signature
}
