//go:build amd64 || arm64

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// systemPaths are all of the machine that a server sees, besides its runtime. The rest
// of /usr is left out, since /usr/etc, /usr/local and /usr/src hold settings and projects.
var systemPaths = []string{
	"/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/bin", "/lib", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache",
}

// madeUpFiles stand in for the machine's own, which name its users and its neighbours.
var madeUpFiles = []struct{ path, text string }{
	{"/etc/passwd", "nobody:x:" + nobody + ":" + nobody + "::" + jailedScratch + ":/bin/sh\n"},
	{"/etc/group", "nobody:x:" + nobody + ":\n"},
	{"/etc/hosts", "127.0.0.1 localhost probe\n::1 localhost\n"},
}

// bubblewrap is a jail of Linux namespaces.
type bubblewrap struct {
	job     *job
	program string
	runtime runtimeInfo
}

func newBubblewrap(ctx context.Context, j *job) (jail, error) {
	program, found := j.Machine.Find("bwrap")
	if !found {
		return nil, errors.New("bwrap is not on the PATH")
	}
	runtime, err := j.hostRuntime(ctx)
	if err != nil {
		return nil, err
	}
	b := &bubblewrap{j, program, runtime}
	if _, err := outputIn(ctx, b, append([]string{runtime.Executable}, j.runtime.describe...)...); err != nil {
		return nil, fmt.Errorf("%s does not run under bubblewrap, which must be 0.7 or later and be allowed to make namespaces: %w", j.runtime.program, err)
	}
	return b, nil
}

func (b *bubblewrap) isolation() Isolation { return Bubblewrap }

func (b *bubblewrap) layout() layout { return layout{jailedPackage, jailedFolder, b.runtime} }

func (b *bubblewrap) command(p process) (*exec.Cmd, func(), error) {
	filter, err := syscallFilter()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(b.program)
	cmd.Dir, cmd.Env = "/", []string{} // the server can read the environment of bubblewrap's own process
	cleanup := func() {
		for _, file := range cmd.ExtraFiles {
			file.Close()
		}
	}
	// pass returns the descriptor from which bubblewrap reads some bytes.
	pass := func(data []byte) string {
		file, failed := pipeWith(data)
		cmd.ExtraFiles, err = append(cmd.ExtraFiles, file), errors.Join(err, failed)
		return strconv.Itoa(2 + len(cmd.ExtraFiles))
	}
	args := []string{
		"--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "probe",
		"--new-session", "--die-with-parent", "--seccomp", pass(filter), "--dir", "/etc",
	}
	for _, file := range madeUpFiles {
		args = append(args, "--perms", "0644", "--file", pass([]byte(file.text)), file.path)
	}
	if err != nil {
		cleanup()
		return nil, nil, err
	}
	options, becomeNobody := asNobody()
	environ := append(baseEnviron(jailedScratch, filepath.Dir(b.runtime.Executable), "/usr/bin", "/bin"), p.environ...)
	cmd.Args = slices.Concat(cmd.Args, args, options, b.mounts(p.folders), setenv(environ), []string{"--"}, becomeNobody, b.rlimits(), p.argv)
	return cmd, cleanup, nil
}

// pipeWith returns a pipe that holds data, which must be less than a pipe's buffer.
func pipeWith(data []byte) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	_, err = w.Write(data)
	return r, err
}

// asNobody returns bubblewrap's options, and the command inside it, that leave the server
// no rights. Root really changes user: under another name in a user namespace it would
// still own the machine's files and devices, and be exempt from the limit on processes.
func asNobody() (options, command []string) {
	if os.Geteuid() != 0 {
		return []string{"--unshare-user", "--uid", nobody, "--gid", nobody}, nil
	}
	return []string{"--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"},
		[]string{"/usr/bin/setpriv", "--reuid", nobody, "--regid", nobody, "--clear-groups", "--inh-caps=-all", "--"}
}

// rlimits have the kernel stop what grows faster than [checkUsage] looks. They are wider
// than the limits, since they also count memory that is never touched, and the user's
// other processes.
func (b *bubblewrap) rlimits() []string {
	limits := b.job.Limits
	return []string{
		"/usr/bin/prlimit", "--core=0", "--nofile=1024", fmt.Sprint("--data=", limits.MemoryBytes+1024*mebibyte), fmt.Sprint("--nproc=", limits.Threads+1024), "--",
	}
}

// mounts builds the file system, of which only the scratch folder can be written.
func (b *bubblewrap) mounts(folders []string) []string {
	args := []string{
		"--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev",
		"--perms", "1777", "--size", fmt.Sprint(b.job.Limits.ScratchBytes), "--tmpfs", jailedScratch, "--chdir", jailedScratch,
		"--perms", "0777", "--dir", jailedFolder,
	}
	var shown []string
	isShown := func(path string) bool {
		return slices.ContainsFunc(shown, func(dir string) bool { return isWithin(dir, path) })
	}
	show := func(source, path string) {
		if !isShown(path) {
			args, shown = append(args, "--dir", filepath.Dir(path), "--ro-bind-try", source, path), append(shown, path)
		}
	}
	for _, path := range slices.Concat(systemPaths, []string{b.runtime.Executable}, b.runtime.Needs) {
		show(path, path)
	}
	for _, dir := range append([]string{b.job.Machine.Home, b.job.Machine.Dir}, b.runtime.Hidden...) {
		if _, err := os.Stat(dir); err == nil && isShown(dir) && !slices.Contains(shown, dir) {
			args = append(args, "--tmpfs", dir, "--remount-ro", dir)
		}
	}
	show(b.job.packageDir(), jailedPackage)
	shown = append(shown, "/proc", "/dev", "/etc")
	for _, folder := range folders {
		if !isShown(folder) {
			args = append(args, "--dir", folder)
		}
	}
	return append(args, "--remount-ro", "/")
}

func setenv(environ []string) (args []string) {
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		args = append(args, "--setenv", name, value)
	}
	return args
}
