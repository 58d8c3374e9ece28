package e2e

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/site"
)

// corpusIP is where real cards are served. They name real hosts, and ports of
// 127.0.0.1 too, so a registry that reads them may dial this address alone.
const corpusIP = "127.0.0.2"

// corpus returns a folder of the external test data, or skips the test.
func corpus(t *testing.T, name string) string {
	t.Helper()
	return need.TestData(t, name)
}

// foldersWith returns the folders in dir that hold an entry, and checks their number.
func foldersWith(t *testing.T, dir, entry string, want int) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*", entry))
	noError(t, err)
	if len(paths) != want {
		t.Fatalf("%d folders in %s hold %s, want %d", len(paths), dir, entry, want)
	}
	for i, path := range paths {
		paths[i] = filepath.Dir(path)
	}
	return paths
}

// serveForCorpus starts a registry that reaches only the sites of [corpusSite].
func serveForCorpus(t *testing.T) *instance {
	t.Helper()
	return serve(t, "--crawl-networks", corpusIP+"/32")
}

// corpusSite starts an empty site for real cards.
func corpusSite(t *testing.T) *site.Site {
	t.Helper()
	s, err := site.StartOn(corpusIP)
	if err != nil && runtime.GOOS == "darwin" {
		need.Missing(t, "%v; macOS needs `ifconfig lo0 alias %s`", err, corpusIP)
	}
	noError(t, err)
	t.Cleanup(s.Close)
	return s
}
