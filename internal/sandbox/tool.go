package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// toolPatience is how long the children of a tool that has ended may keep its output open.
const toolPatience = 2 * time.Second

// tool prepares one of the machine's own programs, outside the jail. It has the user's
// settings, but none of carded's, and no project chooses it or configures it.
func (j *job) tool(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	path, found := j.Machine.Find(program)
	if !found {
		return nil, fmt.Errorf("%s is not on the PATH", program)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = j.scratch, j.toolEnviron()
	return cmd, nil
}

func (j *job) toolEnviron() []string {
	environ := slices.DeleteFunc(slices.Clone(j.Machine.Environ), func(pair string) bool { return strings.HasPrefix(strings.ToUpper(pair), "CARDED_") })
	// Temporary files count towards the size of the install, and go with it.
	return append(append(environ, j.indexEnviron...), "PATH="+strings.Join(j.Machine.SearchPath(), string(filepath.ListSeparator)), "TMPDIR="+j.scratch)
}

// runTool runs a package manager, and returns its standard output even if it fails.
func (j *job) runTool(ctx context.Context, program string, args ...string) ([]byte, error) {
	cmd, err := j.tool(ctx, program, args...)
	if err != nil {
		return nil, lacking("%v", err)
	}
	return output(cmd)
}

// output is [exec.Cmd.Output], with the program's last words in the error.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stdout bytes.Buffer
	var stderr tail
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, toolPatience
	if err := cmd.Run(); err != nil {
		return stdout.Bytes(), stderr.explain(fmt.Errorf("%s: %w", filepath.Base(cmd.Path), err))
	}
	return stdout.Bytes(), nil
}
