// Package heavy makes work on large documents take turns, so that it leaves one processor
// free. With all of them busy, Go notices an answer from the network only every 10 ms or
// more, and a revocation needs a dozen answers.
package heavy

import "runtime"

// minBytes take a few milliseconds to parse. Nearly all cards are smaller.
const minBytes = 128 << 10

var turns = make(chan struct{}, max(runtime.GOMAXPROCS(0)-1, 1))

// Turn waits for a turn at work on so many bytes, and returns the function that ends it.
// Small work waits for nothing. Whoever has a turn must not ask for another, nor wait for a
// publisher's site.
func Turn(bytes int) (end func()) {
	if bytes < minBytes {
		return func() {}
	}
	turns <- struct{}{}
	return func() { <-turns }
}
