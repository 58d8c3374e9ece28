package trust

import "math/bits"

// Churn has a bit for each of a server's last crawls, which is set if that found a new version.
type Churn uint8

// A server flaps if it has changed in this many of so many crawls.
const (
	flappingChanges = 3
	flappingCrawls  = 6
)

// FlappingNotice says in a sentence that a server flaps.
const FlappingNotice = "The server is flapping: it has changed in at least 3 of its last 6 crawls."

// After returns the churn after one more crawl.
func (c Churn) After(changed bool) Churn {
	c = c << 1 & (1<<flappingCrawls - 1)
	if changed {
		c |= 1
	}
	return c
}

// Flapping reports whether the server changes so often that a single change is no news.
// It bears on alerts, and on no decision.
func (c Churn) Flapping() bool { return bits.OnesCount8(uint8(c)) >= flappingChanges }
