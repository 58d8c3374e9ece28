// Command bench measures a built carded through its real interfaces, beside Open
// Policy Agent and a bare Echo handler. It needs Linux, wrk and opa, and reaches
// loopback only. docs/performance.md explains the rows.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/store/embedded"
	"github.com/carded-mcp/carded/test/testkit/binary"
)

type options struct {
	Carded   string        `default:"bin/carded" type:"existingfile" help:"The program to measure."`
	Sizes    []int         `default:"20000,200000" help:"The numbers of servers."`
	Only     []string      `default:"reads,opa,policy,commands,launches,push,crawl,packages,import,crowd,noise,list,changed,guard,traffic,refusal,idle" enum:"reads,opa,policy,commands,launches,push,crawl,packages,import,crowd,noise,list,changed,guard,traffic,refusal,idle" help:"The parts to run."`
	Peers    string        `default:"bin/peers/node_modules" type:"path" help:"The folder that has mcp-remote and supergateway."`
	Duration time.Duration `default:"3s" help:"The length of each of a load's three rounds."`
	Keep     string        `type:"path" help:"Keep the databases in this folder, and use those that it has."`
	Echo     bool          `hidden:"" help:"Be the bare Echo baseline."`
}

func main() {
	var o options
	parsed := kong.Parse(&o)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if o.Echo {
		parsed.FatalIfErrorf(serveBareEcho(ctx))
		return
	}
	for _, size := range o.Sizes {
		parsed.FatalIfErrorf(o.run(ctx, size))
	}
}

// timedOnly are the parts that are not compared with bare Echo, and so need no wrk.
var timedOnly = []string{"commands", "push", "guard", "traffic", "refusal", "idle"}

// bench is a registry of one size, with its database.
type bench struct {
	options
	size  int
	dir   string
	db    *store.Store
	dbURL string
	*replica
	meter meter
	// floor is the CPU time of a request to bare Echo, the unit of the table.
	floor time.Duration
}

func (o options) run(ctx context.Context, size int) (err error) {
	b := &bench{options: o, size: size, dir: filepath.Join(o.Keep, fmt.Sprint(size))}
	if o.Keep == "" {
		b.dir, err = os.MkdirTemp("", "carded-bench")
		if err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	postgres, err := embedded.Start(ctx, b.dir, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, postgres.Stop()) }()
	b.dbURL = postgres.URL()
	b.db, err = store.Open(ctx, b.dbURL)
	if err != nil {
		return err
	}
	defer b.db.Close()
	if err := b.seedUpTo(ctx, size); err != nil {
		return err
	}

	printHeading(size)
	if slices.ContainsFunc(o.Only, func(part string) bool { return !slices.Contains(timedOnly, part) }) {
		if err := b.measureBareEcho(ctx); err != nil {
			return err
		}
	}
	if err := timed("Start-up", func() error { return b.restart(ctx) }); err != nil {
		return err
	}
	defer func() {
		if b.replica != nil {
			b.Stop()
		}
	}()

	// The parts that add to the database come last. Only some depend on the size.
	for _, part := range []struct {
		name     string
		measure  func(context.Context) error
		eachSize bool
	}{
		{"reads", b.measureReads, true}, {"opa", b.measureOPA, true}, {"policy", b.measurePolicy, true},
		{"commands", b.measureCommands, false}, {"launches", b.measureLaunches, false},
		{"push", b.measurePush, false}, {"crawl", b.measureCrawls, false}, {"packages", b.measurePackages, false}, {"import", b.measureImport, false},
		{"crowd", b.measureCrowd, false}, {"noise", b.measureNoise, false}, {"changed", b.measureChangedStart, false},
		{"guard", b.measureGuard, false}, {"traffic", b.measureTraffic, false}, {"refusal", b.measureRefusal, false}, {"idle", b.measureIdle, false},
		{"list", b.measureRevocationList, false},
	} {
		if slices.Contains(o.Only, part.name) && (part.eachSize || size == o.Sizes[0]) {
			if err := part.measure(ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	return nil
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) program() binary.Program { return binary.Program{Path: b.Carded} }
