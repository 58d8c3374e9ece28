//go:build linux || darwin

package embedded

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/need"
)

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		need.Missing(t, "the user is not root")
	}
}

func TestServerCannotReadOurSecrets(t *testing.T) {
	needRoot(t)
	t.Setenv("CARDED_OPERATOR_TOKEN", "hunter2")
	private := t.TempDir()
	must(t, os.Chmod(private, 0o700))
	dataDir := filepath.Join(private, "data")
	must(t, os.Mkdir(dataDir, 0o755))
	key := filepath.Join(dataDir, "signing.key")
	must(t, os.WriteFile(key, []byte("secret"), 0o600))

	url := mustStart(t, dataDir).URL()

	for _, path := range []string{key, "../signing.key"} {
		got, err := query(t, url, "SELECT pg_read_file('"+path+"')")
		if err == nil || !strings.Contains(err.Error(), "Permission denied") {
			t.Errorf("reading %s: got %q, %v; want a denial", path, got, err)
		}
	}
	wantValue(t, url, "SELECT position('hunter2' IN pg_read_binary_file('/proc/self/environ'))", "0")
	for _, dir := range []string{private, filepath.Join(dataDir, clusterName)} {
		info, err := os.Stat(dir)
		must(t, err)
		if info.Mode().Perm() != 0o700 {
			t.Errorf("%s has mode %v", dir, info.Mode())
		}
	}
}

func TestClusterRestoredByRoot(t *testing.T) {
	needRoot(t)
	t.Parallel()
	dataDir := t.TempDir()
	pg := mustStart(t, dataDir)
	storeNote(t, pg.URL())
	must(t, pg.Stop())
	must(t, filepath.WalkDir(dataDir, func(path string, _ fs.DirEntry, err error) error {
		must(t, err)
		return os.Lchown(path, 0, 0)
	}))
	must(t, os.Chmod(filepath.Join(dataDir, clusterName), 0o775))

	wantNote(t, mustStart(t, dataDir).URL())
}

// Root takes other paths through the code, so it repeats the tests as the
// account that it would run the server as.
func TestAsOrdinaryUser(t *testing.T) {
	needRoot(t)
	t.Parallel()
	a, err := defaultAccount()
	must(t, err)
	self, err := os.Executable()
	must(t, err)

	home, err := os.MkdirTemp("/tmp", "embedded-") //nolint:usetesting // Only root can enter t.TempDir.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(home)) })
	tests := filepath.Join(home, "tests")
	// A file that we wrote ourselves could still be open in a concurrent fork,
	// and then could not be run.
	must(t, exec.CommandContext(t.Context(), "cp", self, tests).Run())
	must(t, a.own(home))

	cmd := a.command(t.Context(), tests, "-test.timeout=5m")
	cmd.Dir = home
	cmd.Env = append(cmd.Env, "HOME="+home, "TMPDIR="+home, BinEnv+"="+os.Getenv(BinEnv))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
