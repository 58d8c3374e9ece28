//go:build linux || darwin

package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const (
	// shutdownTimeout leaves time for the final checkpoint on a slow disk.
	shutdownTimeout = 30 * time.Second
	// abortTimeout exceeds the five seconds after which an aborting server
	// kills its own children.
	abortTimeout = 10 * time.Second
	// outputTimeout keeps children that outlive a program, and still hold its
	// output open, from hiding that it has exited.
	outputTimeout = time.Second
)

// A process is one of PostgreSQL's programs, running as our child.
type process struct {
	name string
	os   *os.Process
	done chan struct{}
	// err says why it failed, in its own last words. Read it after done.
	err error
}

func startProcess(cmd *exec.Cmd, log *slog.Logger) (*process, error) {
	p := &process{name: filepath.Base(cmd.Path), done: make(chan struct{})}
	out := &output{log: log.With("program", p.name)}
	cmd.Stderr = out
	cmd.WaitDelay = outputTimeout

	started := make(chan error)
	go func() {
		// The parent-death signal comes when the starting thread ends, so
		// that thread must be kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)

		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		if err := cmd.Wait(); err != nil {
			p.err = fmt.Errorf("%s: %w%s", p.name, err, out.tail())
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	p.os = cmd.Process
	return p, nil
}

// wait lets the process finish, or stops it if ctx ends first.
func (p *process) wait(ctx context.Context) error {
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return errors.Join(context.Cause(ctx), p.stop())
	}
}

// stop asks for a fast shutdown, then for an immediate one, and at last kills
// the process. None of the three loses a committed transaction.
func (p *process) stop() error {
	if p.exitsOn(syscall.SIGINT, shutdownTimeout) {
		return p.err
	}
	if p.exitsOn(syscall.SIGQUIT, abortTimeout) || p.exitsOn(syscall.SIGKILL, abortTimeout) {
		return fmt.Errorf("%s did not shut down within %v and was aborted", p.name, shutdownTimeout)
	}
	return fmt.Errorf("%s (pid %d) does not stop", p.name, p.os.Pid)
}

func (p *process) exitsOn(sig os.Signal, timeout time.Duration) bool {
	_ = p.os.Signal(sig) // It fails if the process has exited, which done reports.
	select {
	case <-p.done:
		return true
	case <-time.After(timeout):
		return false
	}
}
