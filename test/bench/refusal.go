package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/trust"
)

// measureRefusal times a revocation from before its request to one replica until each of
// many guards on another has cut its connection to the server. The guards share this process.
func (b *bench) measureRefusal(ctx context.Context) error {
	const guards, rounds = 1000, 10
	live, err := b.startFleetServer(ctx)
	defer live.stop()
	if err != nil {
		return err
	}
	other, err := b.startReplica(ctx)
	if err != nil {
		return err
	}
	defer other.Stop()
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()

	log := guardLog{cut: make(chan time.Time, guards), allowed: make(chan time.Time, guards)}
	hosts := make([]*stdioHost, guards)
	for i := range hosts {
		server := guard.Remote(live.endpoint, nil, nil)
		mirror, err := host.OpenMirror(ctx, server.Narrow(other.hostConfig(new(atomic.Int64))))
		if err != nil {
			return err
		}
		guardIn, hostOut := io.Pipe()
		hostIn, guardOut := io.Pipe()
		running.Go(func() {
			defer mirror.Close()
			guardOut.CloseWithError(guard.Guard{Mirror: mirror, Logger: slog.New(log)}.Serve(ctx, server, guardIn, guardOut))
		})
		hosts[i] = newStdioHost(hostIn, hostOut)
		if err := hosts[i].greet(); err != nil {
			return err
		}
	}

	var approvals atomic.Int64
	running.Go(func() {
		for pace := time.Tick(50 * time.Millisecond); approve(ctx, b.operator, idOf("srv", 1+10*int(approvals.Load()))) == nil; <-pace {
			approvals.Add(1)
		}
	})
	var delays []time.Duration
	for range rounds {
		before := approvals.Load()
		if err := eachOf(hosts, (*stdioHost).call); err != nil {
			return err
		}
		runtime.GC() // real guards share no heap, so the garbage of those calls is not theirs to wait for
		time.Sleep(500 * time.Millisecond)
		began := time.Now()
		made, err := b.operator.Revoke(ctx, v1.RevocationRequest{Target: trust.Target{ServerID: live.ID}, Reason: "Compromised."})
		if err != nil {
			return err
		}
		cuts, err := await(ctx, log.cut, guards)
		if err != nil {
			return err
		}
		for _, at := range cuts {
			delays = append(delays, at.Sub(began))
		}
		if err := eachOf(hosts, (*stdioHost).wantRefusal); err != nil {
			return err
		}
		if _, err := b.operator.Lift(ctx, made.ID, v1.LiftRequest{Reason: "Repaired."}); err != nil {
			return err
		}
		if _, err := await(ctx, log.allowed, guards); err != nil {
			return err
		}
		if approvals.Load() == before {
			return errors.New("the approvals have stopped")
		}
	}
	printPercentiles("Revocation until 1,000 guards have cut the server", delays)
	return nil
}

func eachOf(hosts []*stdioHost, do func(*stdioHost) error) error {
	var all errgroup.Group
	all.SetLimit(8)
	for _, h := range hosts {
		all.Go(func() error { return do(h) })
	}
	return all.Wait()
}

func await(ctx context.Context, events <-chan time.Time, count int) (times []time.Time, err error) {
	for len(times) < count {
		select {
		case at := <-events:
			times = append(times, at)
		case <-ctx.Done():
			return nil, fmt.Errorf("only %d of %d guards followed: %w", len(times), count, ctx.Err())
		}
	}
	return times, nil
}

// guardLog passes on when guards say that they have cut their server, or allow it again.
type guardLog struct{ cut, allowed chan time.Time }

func (l guardLog) Handle(_ context.Context, record slog.Record) error {
	switch record.Message {
	case "cut the connection to the server":
		l.cut <- record.Time
	case "the server is allowed now":
		l.allowed <- record.Time
	}
	return nil
}

func (guardLog) Enabled(context.Context, slog.Level) bool { return true }
func (l guardLog) WithAttrs([]slog.Attr) slog.Handler     { return l }
func (l guardLog) WithGroup(string) slog.Handler          { return l }
