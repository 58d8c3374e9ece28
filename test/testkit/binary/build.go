// Package binary builds carded and runs it as a separate process, for the
// end-to-end tests and the demo.
package binary

import (
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// Build compiles a command of this module, such as "cmd/carded", into dir and
// returns the program's path. The working directory must lie in the module.
func Build(ctx context.Context, command, dir string) (string, error) {
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	if err := declareInputs(root); err != nil {
		return "", fmt.Errorf("list the sources: %w", err)
	}

	program := filepath.Join(dir, path.Base(command))
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", program, "./"+command)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", command, err, output)
	}
	return program, nil
}

// declareInputs lists the module's source folders. go test reuses a result until
// something that the test itself opened changes, and cannot see what a child
// compiler reads.
func declareInputs(root string) error {
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != root && (entry.Name() == "bin" || strings.HasPrefix(entry.Name(), ".")) {
			return filepath.SkipDir
		}
		return err
	})
}
