package operator

import "testing"

func TestGCPercent(t *testing.T) {
	for live, want := range map[uint64]int{0: 200, 60 << 20: 200, 256 << 20: 100, 512 << 20: 50, 8 << 30: 50} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d bytes live: %d%%, want %d%%", live, got, want)
		}
	}
}
