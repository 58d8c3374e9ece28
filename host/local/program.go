package local

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Program returns the absolute path by which hosts should start this program. It prefers the
// one on the PATH, which an upgrade keeps where a package manager's own path changes.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if found, err := exec.LookPath("carded"); err == nil && filepath.IsAbs(found) && SameFile(found, self) {
		return found, nil
	}
	return self, nil
}
