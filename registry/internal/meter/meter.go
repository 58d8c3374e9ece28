// Package meter makes the registry's counters. No label ever names an
// organisation, an origin or a server.
package meter

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Counters makes a counter for each value of a label, so that all start at zero
// and counting needs no lookup by label.
func Counters[T ~string](factory promauto.Factory, name, help, label string, values ...T) map[T]prometheus.Counter {
	vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	byValue := map[T]prometheus.Counter{}
	for _, value := range values {
		byValue[value] = vector.WithLabelValues(string(value))
	}
	return byValue
}

// Flag registers a gauge that is 1 while something is so, and otherwise 0.
func Flag(metrics promauto.Factory, name, help string, isSo func() bool) {
	metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
		if isSo() {
			return 1
		}
		return 0
	})
}
