//go:build unix

package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/host/local"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHome returns a user's home, with npx in bin and a project in work.
func newHome(t *testing.T) local.Machine {
	home := t.TempDir()
	for _, name := range []string{"bin/npx", "bin/bunx", "work/package.json", "work/npmrc"} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(home, name), nil, 0o700))
	}
	return local.Machine{Dir: home + "/work", Home: home, CacheDir: home + "/cache", Environ: []string{"PATH=" + home + "/bin"}}
}

func TestOnlyAProjectsFoldersLeaveThePath(t *testing.T) {
	m := newHome(t)
	for dir, found := range map[string]bool{"/": true, m.Home: true, m.Dir: true, m.Home + "/bin": false} {
		m.Dir = dir
		if _, err := m.Prepare([]string{"npx", "p@1.0.0"}, nil); (err == nil) != found || m.IsBare(m.Home+"/bin/npx") != found {
			t.Errorf("in %s: %v", dir, err)
		}
	}
}

func TestARelativePathNeverMeansAnotherFolder(t *testing.T) {
	m := newHome(t)
	for line, starts := range map[string]bool{
		"npx p@1.0.0 . --root=../docs":        true,
		"npx --userconfig npmrc p@1.0.0":      false,
		"npx --cache ./cache p@1.0.0":         false,
		"npx --script-shell sh p@1.0.0 .":     false,
		"bunx p@1.0.0 --root=../docs":         false,
		`bunx p@1.0.0 .\docs`:                 false,
		"bunx p@1.0.0 /srv --name=.hidden on": true,
	} {
		if _, err := m.Prepare(strings.Fields(line), nil); (err == nil) != starts {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestRemoveKeepsWhatAServerWrote(t *testing.T) {
	p, err := newHome(t).Prepare([]string{"bunx", "p@1.0.0", "notes.db"}, nil)
	check(t, err)
	check(t, os.WriteFile(p.Dir+"/notes.db", nil, 0o600))
	p.Remove()
	if left, err := os.ReadDir(p.Dir); err != nil || len(left) != 1 || left[0].Name() != "notes.db" {
		t.Errorf("left %v, %v", left, err)
	}
}
