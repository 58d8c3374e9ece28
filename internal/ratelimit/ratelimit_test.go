package ratelimit

import (
	"strconv"
	"testing"
	"time"
)

func TestEachKeyEarnsItsOwnTurns(t *testing.T) {
	limiter, start := Limiter{Burst: 2, Interval: 8 * time.Second}, time.Now()
	for i, tt := range []struct {
		key      string
		at, wait time.Duration
	}{
		{"a", 0, 0},
		{"a", 0, 0},
		{"a", 0, 8 * time.Second},
		{"b", 0, 0},
		{"a", 2 * time.Second, 6 * time.Second}, // a refusal costs no turn
		{"a", 8 * time.Second, 0},
		{"a", 8 * time.Second, 8 * time.Second},
	} {
		if wait := limiter.Take(tt.key, start.Add(tt.at)); wait != tt.wait {
			t.Errorf("step %d: wait %s, want %s", i, wait, tt.wait)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	limiter, now := Limiter{Burst: 1, Interval: time.Second}, time.Now()
	for i := range maxKeys {
		limiter.Take(strconv.Itoa(i), now)
	}
	if limiter.Take("new", now) == 0 {
		t.Error("a full limiter took another key")
	}
	if wait := limiter.Take("new", now.Add(time.Minute)); wait != 0 || len(limiter.buckets) != 1 {
		t.Errorf("once all have rested: wait %s, with %d keys", wait, len(limiter.buckets))
	}
}
