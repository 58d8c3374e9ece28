//go:build unix

package scripts_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/need"
)

// A source archive has no git history from which Go could stamp a version.
func TestADistBuildOutsideACloneHasItsArchivesVersion(t *testing.T) {
	need.Program(t, "make")
	dir := copyOfSources(t)
	run := func(argv ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Stderr = dir, &stderr
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%q: %v\n%s", argv, err, &stderr)
		}
		return string(output)
	}

	const version = "v9.8.7-rc.1"
	name := fmt.Sprintf("carded_%s_%s_%s", version, runtime.GOOS, runtime.GOARCH)
	archive := name + ".tar.gz"
	run("make", "dist", "VERSION="+version, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	run("tar", "-xzf", "dist/"+archive)
	if got := run(filepath.Join(dir, name, "carded"), "--version"); got != version+"\n" {
		t.Errorf("the program in %s says %q", archive, got)
	}
	want := fmt.Sprintf("%x  %s\n", sha256.Sum256(read(t, dir, "dist", archive)), archive)
	if got := string(read(t, dir, "dist", "SHA256SUMS")); got != want {
		t.Errorf("SHA256SUMS is %q, want %q", got, want)
	}
}

// copyOfSources leaves out git's files and whatever was built.
func copyOfSources(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	entries, err := os.ReadDir("..")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, ".") || name == "bin" || name == "dist":
		case entry.IsDir():
			err = os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join("..", name)))
		default:
			err = os.WriteFile(filepath.Join(dir, name), read(t, "..", name), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}
