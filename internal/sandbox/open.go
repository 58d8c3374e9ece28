package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// openJail is no jail. The server gets a home and an environment of its own, so that it
// shows what it would show in a sandbox, but nothing keeps it there.
type openJail struct {
	job     *job
	runtime runtimeInfo
}

func newOpenJail(ctx context.Context, j *job) (jail, error) {
	runtime, err := j.hostRuntime(ctx)
	if err != nil {
		return nil, err
	}
	o := &openJail{j, runtime}
	return o, os.MkdirAll(o.layout().emptyFolder, 0o700)
}

func (o *openJail) isolation() Isolation { return None }

func (o *openJail) home() string { return filepath.Join(o.job.scratch, "home") }

func (o *openJail) layout() layout {
	return layout{o.job.packageDir(), filepath.Join(o.home(), "empty"), o.runtime}
}

func (o *openJail) command(p process) (*exec.Cmd, func(), error) {
	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	searchPath := slices.Insert(o.job.Machine.SearchPath(), 0, filepath.Dir(o.runtime.Executable))
	cmd.Dir, cmd.Env = o.home(), append(baseEnviron(o.home(), searchPath...), p.environ...)
	return cmd, func() {}, nil
}
