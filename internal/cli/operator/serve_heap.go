package operator

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// heapHeadroom is how much garbage may gather between collections.
const heapHeadroom = 256 << 20

// gcPercent aims at [heapHeadroom], but at no less than half and no more than twice
// the live heap. Go's default of 100% would double the memory of a large catalogue,
// and collect a small one needlessly often.
func gcPercent(liveBytes uint64) int {
	return int(min(max(100*heapHeadroom/max(liveBytes, 1), 50), 200))
}

// paceCollector follows the heap until the context ends, unless GOGC is set.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var current int
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			metrics.Read(live)
			// Setting it stops every goroutine for a moment.
			if wanted := gcPercent(live[0].Value.Uint64()); wanted != current {
				current = wanted
				debug.SetGCPercent(wanted)
			}
		}
	}
}
