package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/need"
)

// A script is an ES module in testdata, which may import the packages in
// $CARDED_NODE_MODULES.
type script string

// newScript returns a copy of the script that lies next to a link to those
// packages, since Node finds them only beside or above a script.
func newScript(t *testing.T, name string) script {
	t.Helper()
	modules := need.NodeModules(t)
	path := tempFile(t, name, readFile(t, "testdata", name))
	noError(t, os.Symlink(modules, filepath.Join(filepath.Dir(path), "node_modules")))
	return script(path)
}

// run runs the script, and ends the test unless it exits with the status.
func (s script) run(t *testing.T, status int, args ...string) output {
	t.Helper()
	return cli{binary.Program{Path: "node"}}.run(t, status, append([]string{string(s)}, args...)...)
}
