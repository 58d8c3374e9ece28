package textfile_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/internal/textfile"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"": "", "é": "é", "\ufeffé": "é", "\xff\xfe\xe9\x00": "é", "\xfe\xff\x00\xe9": "é",
		// Invalid UTF-8 is left for the parser to refuse.
		"\xe9": "\xe9", "\ufeff\xe9": "\xe9",
	} {
		if got, err := textfile.Decode([]byte(data)); err != nil || string(got) != want {
			t.Errorf("Decode(%q) = %q, %v; want %q", data, got, err, want)
		}
	}
}

func TestWriteReplacesAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	for _, text := range []string{"a longer text", "short"} {
		if err := textfile.Write(path, []byte(text), 0o640); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := textfile.Read(path, 5); err != nil || string(got) != "short" {
		t.Errorf("Read = %q, %v; want the last text", got, err)
	}
	if _, err := textfile.Read(path, 4); err == nil || !strings.Contains(err.Error(), "larger than 4 bytes") {
		t.Errorf("Read past the limit: got %v", err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o640 {
		t.Errorf("Stat = %v, %v; want mode 0640", info, err)
	}
}

func TestAFailedWriteLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "folder")
	if err := os.Mkdir(path, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := textfile.Write(path, []byte("text"), 0o600); err == nil {
		t.Error("Write replaced a folder")
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("ReadDir = %v, %v; want only the folder", entries, err)
	}
}
