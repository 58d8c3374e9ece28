package registry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/trust"
)

// metrics never carry a label that names an organisation, origin or server.
type metrics struct {
	crawls               map[string]prometheus.Counter
	crawlSeconds         prometheus.Histogram
	verifications        map[card.SignatureStatus]prometheus.Counter
	decisions, monitored map[trust.Verdict]prometheus.Counter
	deliveries           map[string]prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, v *view) *metrics {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "carded_view_age_seconds", Help: "Time since this replica last confirmed that it is current.",
	}, func() float64 {
		if confirmed := v.confirmed.Load(); confirmed != nil {
			return v.now().Sub(*confirmed).Seconds()
		}
		return 0
	})
	return &metrics{
		crawls: counters(factory, "carded_crawls_total", "Crawls stored, by outcome.", "outcome", "ok", "problems", "failed"),
		crawlSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "carded_crawl_duration_seconds", Help: "Time that crawls took.", Buckets: prometheus.ExponentialBuckets(0.01, 3, 9),
		}),
		verifications: counters(factory, "carded_verifications_total", "Sigstore bundles verified, by status.", "status", card.Valid, card.Invalid, card.Unverifiable),
		decisions:     counters(factory, "carded_decisions_total", "Decisions given, by verdict.", "decision", trust.Allow, trust.Review, trust.Deny),
		monitored:     counters(factory, "carded_monitored_decisions_total", "Allows that only monitor mode gave, by what they would be.", "would_be", trust.Review, trust.Deny),
		deliveries:    counters(factory, "carded_webhook_attempts_total", "Attempts to deliver an alert, by outcome.", "outcome", "ok", "failed"),
	}
}

// counters makes a counter for each value of a label, so that all start at zero
// and counting needs no lookup by label.
func counters[T ~string](factory promauto.Factory, name, help, label string, values ...T) map[T]prometheus.Counter {
	vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	byValue := map[T]prometheus.Counter{}
	for _, value := range values {
		byValue[value] = vector.WithLabelValues(string(value))
	}
	return byValue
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

func (m *metrics) decided(d trust.Decision) {
	m.decisions[d.Verdict].Inc()
	if d.WouldBe != "" {
		m.monitored[d.WouldBe].Inc()
	}
}

func (m *metrics) delivered(ok bool) {
	m.deliveries[map[bool]string{true: "ok", false: "failed"}[ok]].Inc()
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
