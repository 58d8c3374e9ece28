package registrytest

import (
	"sync/atomic"
	"testing"
	"time"
)

// Clock is the real time, plus whatever a test has added.
type Clock struct{ ahead atomic.Int64 }

// Now returns the time that the registry sees.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// Add moves the clock on.
func (c *Clock) Add(d time.Duration) { c.ahead.Add(int64(d)) }

// patience only ends a wait that has failed, so it can be generous.
const patience = time.Minute

// Eventually waits for work that the registry does in the background.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}
