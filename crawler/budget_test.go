package crawler

import (
	"errors"
	"testing"

	"github.com/carded-mcp/carded/card"
)

func TestTheBudgetBoundsWhatIsKeptAcrossCrawls(t *testing.T) {
	t.Parallel()
	large := make([]byte, card.MaxDocumentBytes)
	full := Entry{Hash: "large"}
	b := newBudget(Job{Memory: Memory{
		Entries: map[string]Entry{"a": full, "b": full, "c": full, "d": full},
		Bodies:  map[string][]byte{full.Hash: large},
	}})
	for _, step := range []struct {
		url  string
		size int
		want error
	}{
		{"new", 1, errTooManyBytes},
		{"a", len(large), nil},
		{"a", len(large) - 1, nil},
		{"new", 2, errTooManyBytes},
		{"new", 1, nil},
	} {
		if err := b.keep(step.url, large[:step.size]); !errors.Is(err, step.want) {
			t.Errorf("keeping %d bytes for %s: %v, want %v", step.size, step.url, err, step.want)
		}
	}
}

func TestTheBudgetBoundsDownloads(t *testing.T) {
	t.Parallel()
	b := newBudget(Job{})
	b.settle(Fetch{Bytes: maxBytes + 1}, 0)
	if err := b.admit(t.Context(), "https://acme.example"); !errors.Is(err, errTooManyBytes) {
		t.Errorf("admit = %v, want %v", err, errTooManyBytes)
	}
}
