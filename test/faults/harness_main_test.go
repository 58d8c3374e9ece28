//go:build linux || darwin

package faults

import (
	"context"
	"flag"
	"log"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

// patience ends a wait that has failed. It is below the 5 minutes after which a
// replica without its database stops deciding, so no test passes by that timeout.
const patience = 100 * time.Second

// overlap is how many tests run at once, unless -parallel says otherwise. Most
// of them sit out a timeout and use no core meanwhile.
const overlap = "8"

var (
	scratch    string
	cardedPath = sync.OnceValues(func() (string, error) {
		return binary.Build(context.Background(), "cmd/carded", scratch)
	})
)

func TestMain(m *testing.M) {
	err := flag.Set("test.parallel", overlap)
	if err == nil {
		scratch, err = os.MkdirTemp("", "carded-faults-")
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	pgtest.Main(m)
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

// repeat calls each function over and over, until stop is called or the test ends.
func repeat(t *testing.T, steps ...func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for _, step := range steps {
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				step()
			}
		})
	}
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
