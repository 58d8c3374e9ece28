// Package need finds what a test needs from the machine.
//
// Where something is missing the test is skipped, so that the suite runs on a
// machine that has only Go. Under $CI it fails instead: .ci/install provides
// everything there, and a skip would pass for a check that was never made.
package need

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Missing ends a test that cannot run on this machine, and says why.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	why := fmt.Sprintf(format, args...)
	if os.Getenv("CI") != "" {
		t.Fatalf("%s, and CI must not skip the test", why)
	}
	t.Skip(why)
}

// Program returns the path of a program that goes by one of the names.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, "%s is not on the PATH", strings.Join(names, " or "))
	return ""
}

// NodeModules returns the folder that holds the npm packages which .ci/install
// pins. Node.js is then on the PATH.
func NodeModules(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("CARDED_NODE_MODULES")
	if dir == "" {
		Missing(t, "CARDED_NODE_MODULES is not set")
	}
	Program(t, "node")
	return dir
}

// TestData returns a path in the folder of third-party data. That data cannot be
// installed, so without it the test is skipped even under $CI.
func TestData(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("CARDED_TESTDATA")
	if dir == "" {
		t.Skip("CARDED_TESTDATA is not set")
	}
	return filepath.Join(dir, name)
}
