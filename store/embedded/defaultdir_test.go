package embedded

import (
	"os"
	"path/filepath"
	"testing"
)

func TestDefaultDir(t *testing.T) {
	base := t.TempDir()
	t.Setenv("XDG_DATA_HOME", base)
	want := filepath.Join(base, "carded")
	if os.Geteuid() == 0 {
		want = "/var/lib/carded"
	}
	if got := DefaultDir(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
