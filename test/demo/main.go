// Command demo shows carded at work, offline, and ends on a populated console.
//
// It drives the real binary. Only the world around it is made up: a few sites and an npm
// index on loopback, a Sigstore instance in memory that signs for them, and a probe's reports.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

func main() {
	carded := flag.String("carded", "bin/carded", "the carded `binary`")
	listen := flag.String("listen", "127.0.0.1:8420", "the registry's `address`; if it is taken, a free port is used")
	stay := flag.Bool("stay", isTerminal(os.Stdin) || isTerminal(os.Stdout), "keep running until Ctrl-C; the default on a terminal")
	flag.Parse()

	if err := run(*carded, *listen, *stay); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func run(carded, listen string, stay bool) error {
	// A closed terminal or pipe ends the demo as tidily as Ctrl-C does.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	dir, err := os.MkdirTemp("", "carded-demo-")
	if err != nil {
		return err
	}
	err = perform(ctx, carded, listen, dir, stay)
	if ctx.Err() != nil {
		err = nil // whatever was under way was cut short on request
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		return err
	}
	fmt.Printf("\nStopped the registry and removed %s.\n", dir)
	return nil
}

// perform tells the story, and then, if it is to stay, waits for the context to end.
func perform(ctx context.Context, carded, listen, dir string, stay bool) error {
	fmt.Println("Starting a registry and a few MCP sites, all on this machine...")
	s, err := newStage(ctx, carded, listen, dir)
	if err != nil {
		return err
	}
	defer s.close()

	if err := tell(ctx, s); err != nil {
		return err
	}
	if !stay {
		fmt.Println("\nTo explore the console, run the demo on a terminal, or with -stay.")
		return nil
	}
	invite(s)
	if isTerminal(os.Stdout) {
		openBrowser(s.signInLink)
	}
	select {
	case <-ctx.Done():
		return nil
	case <-s.registry.Done():
		return fmt.Errorf("the registry stopped:\n%s", s.registry.Stop().Stderr)
	}
}
