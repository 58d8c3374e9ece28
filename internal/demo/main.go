// Command demo shows carded at work, offline, and leaves a registry running.
//
// It drives the real binary. Only the world around it is made up: two sites on
// loopback, and a Sigstore instance in memory that signs their cards.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	carded := flag.String("carded", "bin/carded", "the carded `binary`")
	listen := flag.String("listen", "127.0.0.1:8420", "the registry's `address`; if it is taken, a free port is used")
	flag.Parse()

	if err := run(*carded, *listen); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(carded, listen string) error {
	// A closed terminal or pipe ends the demo as tidily as Ctrl-C does.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	dir, err := os.MkdirTemp("", "carded-demo-")
	if err != nil {
		return err
	}
	err = perform(ctx, carded, listen, dir)
	if ctx.Err() != nil {
		err = nil // whatever was under way was cut short on request
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		return err
	}
	fmt.Printf("\nStopped the registry and removed %s.\n", dir)
	return nil
}

// perform tells the story, and then waits for the context to end.
func perform(ctx context.Context, carded, listen, dir string) error {
	fmt.Println("Starting a registry and two MCP sites, all on this machine...")
	s, err := newStage(ctx, carded, listen, dir)
	if err != nil {
		return err
	}
	defer s.close()

	if err := tell(ctx, s); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-s.registry.Done():
		return fmt.Errorf("the registry stopped:\n%s", s.registry.Stop().Stderr)
	}
}
