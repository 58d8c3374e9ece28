package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

//go:embed load.lua
var loadScript []byte

// load is a set of requests that wrk sends in turn, on 32 connections.
type load struct {
	url, token string
	// requests are paths. One that has a body after a tab is a POST.
	requests []string
}

// requestCount is how many different requests a load has: too many for the processor's caches.
const requestCount = 20000

// run returns the middle one of three rounds, by rate.
func (b *bench) run(ctx context.Context, m meter, l load) (cost, error) {
	var rounds [3]cost
	for i := range rounds {
		var err error
		rounds[i], err = b.round(ctx, m, l)
		if err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(rounds[:], func(a, b cost) int { return cmp.Compare(a.rate(), b.rate()) })
	return rounds[1], nil
}

func (b *bench) round(ctx context.Context, m meter, l load) (cost, error) {
	script, requests := b.path("load.lua"), b.path("requests")
	if err := errors.Join(os.WriteFile(script, loadScript, 0o600), os.WriteFile(requests, []byte(strings.Join(l.requests, "\n")), 0o600)); err != nil {
		return cost{}, err
	}
	var wall, p99 time.Duration
	c, err := m.measure(func() (count int, err error) {
		out, err := exec.CommandContext(ctx, "wrk", "--threads=1", "--connections=32", "--timeout=30s", "--duration="+b.Duration.String(),
			"--script="+script, "--header=Authorization: Bearer "+l.token, l.url, "--", requests).CombinedOutput()
		if err != nil {
			return 0, fmt.Errorf("wrk: %w: %s", err, out)
		}
		_, result, _ := strings.Cut(string(out), "result ")
		var failed int
		if _, err := fmt.Sscan(result, &count, &failed, &wall, &p99); err != nil || failed > 0 || count == 0 {
			return 0, fmt.Errorf("requests failed: %s", out)
		}
		return count, nil
	})
	c.wall, c.p99 = wall, p99
	return c, err
}
