package journal

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/store"
)

func TestAFileStaysNearTheSizeOfWhatItSays(t *testing.T) {
	t.Parallel()
	w := &writer{dir: t.TempDir(), instance: "a"}
	if err := w.open(); err != nil {
		t.Fatal(err)
	}
	defer w.close()
	subject, last := strings.Repeat("s", minGrowth/8), time.Now()
	for range 40 {
		last = last.Add(time.Second)
		ended := store.JournalEntry{Subject: last.String() + subject, ReadAt: last, Until: time.Now().Add(-time.Hour)}
		if err := w.append(store.Journal{Checkpoint: &store.Checkpoint{Instance: "a", At: last}, Entries: []store.JournalEntry{{Subject: subject, ReadAt: last}, ended}}); err != nil {
			t.Fatal(err)
		}
		w.compactIfDue()
	}
	found, err := Read(w.dir, "a")
	if err != nil || len(found.Entries) != 1 || !found.Entries[0].ReadAt.Equal(last) || !found.Checkpoint.At.Equal(last) {
		t.Errorf("read %d entries up to %v, %v; want the last one", len(found.Entries), found.Checkpoint, err)
	}
	if info, err := os.Stat(w.path); err != nil || info.Size() > 2*minGrowth {
		t.Errorf("the file is %+v, %v", info, err)
	}
}
