package heavy

import "testing"

func TestOnlyLargeWorkTakesATurn(t *testing.T) {
	for range cap(turns) {
		defer Turn(minBytes)()
	}
	Turn(minBytes - 1)() // it would wait for ever if it took one
	if len(turns) != cap(turns) {
		t.Errorf("%d of %d turns are taken", len(turns), cap(turns))
	}
}
