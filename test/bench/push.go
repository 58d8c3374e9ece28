package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

// measurePush times a revocation from before its request to one replica until
// each stream on another has read it.
func (b *bench) measurePush(ctx context.Context) error {
	const streams, rounds = 1000, 20
	other, err := b.startReplica(ctx)
	if err != nil {
		return err
	}
	defer other.Stop()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()

	heard := make(chan time.Time, streams*rounds)
	host := apiclient.Client{URL: other.URL, Token: other.hostToken}.In(org)
	for range streams {
		events, err := host.Events(ctx)
		if err != nil {
			return err
		}
		go func() {
			defer events.Close()
			for lines := bufio.NewScanner(events); lines.Scan(); {
				if strings.Contains(lines.Text(), "pushed.example") {
					heard <- time.Now()
				}
			}
		}()
	}

	var delays []time.Duration
	for round := range rounds {
		time.Sleep(100 * time.Millisecond) // lets the events that follow a revocation pass
		began := time.Now()
		target := trust.Target{Endpoint: fmt.Sprintf("https://pushed.example/%d/%d", began.Unix(), round)}
		if _, err := b.operator.Revoke(ctx, v1.RevocationRequest{Target: target, Reason: "Compromised."}); err != nil {
			return err
		}
		for range streams {
			select {
			case at := <-heard:
				delays = append(delays, at.Sub(began))
			case <-ctx.Done():
				return fmt.Errorf("a stream missed a revocation: %w", ctx.Err())
			}
		}
	}
	printPercentiles("Revocation to 1,000 streams on another replica", delays)
	return nil
}
