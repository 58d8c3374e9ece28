package wrap

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/host/local"
)

const gitPatience = 10 * time.Second

// repositoryAround returns the top of the nearest working tree that a path is in, whether or not the path exists.
func repositoryAround(path string) string {
	for ; ; path = filepath.Dir(path) {
		if resolved, err := realPath(path); err == nil {
			path = resolved
		}
		for _, mark := range []string{".git", ".hg", ".svn", ".jj"} {
			if _, err := os.Lstat(filepath.Join(path, mark)); err == nil {
				return path
			}
		}
		if path == filepath.Dir(path) {
			return ""
		}
	}
}

// checkUntracked fails if a repository tracks a file under any of its names, or may.
func checkUntracked(ctx context.Context, names ...string) error {
	for _, name := range slices.Compact(names) {
		if repositoryAround(filepath.Dir(name)) == "" {
			continue
		}
		if listed, err := listInGit(ctx, name); err != nil {
			return errors.New("the file is in a repository, and git does not say whether that tracks it: name the file to change it")
		} else if len(listed) > 0 {
			return errors.New("a repository tracks the file: name the file to change it")
		}
	}
	return nil
}

// listInGit reads the index alone. A project's own settings could have that run a program in
// two ways, and both are shut: a monitor of the file system, and a fetch of missing objects.
func listInGit(ctx context.Context, name string) ([]byte, error) {
	git, found := local.Here(local.Settings{}).Find("git")
	if !found {
		return nil, exec.ErrNotFound
	}
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, git, "-c", "core.fsmonitor=", "ls-files", "--", ":(literal,icase)"+filepath.Base(name))
	cmd.Dir = filepath.Dir(name)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1")
	return cmd.Output()
}
