package binary

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"
)

// A Process is a program that runs in the background. Its methods are safe for
// concurrent use.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
}

const (
	// pipePatience bounds the wait for output that an orphan holds open.
	pipePatience = 5 * time.Second
	// stopPatience is longer than any graceful shutdown.
	stopPatience = 2 * time.Minute
)

// Start runs the program in the background, out of reach of the terminal's
// signals. The caller must end it.
func (p Program) Start(args ...string) (*Process, error) {
	process := &Process{cmd: p.Command(context.Background(), args...), done: make(chan struct{})}
	process.cmd.Stdout, process.cmd.Stderr = &process.stdout, &process.stderr
	process.cmd.SysProcAttr, process.cmd.WaitDelay = background(), pipePatience
	if err := process.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(process.done)
		_ = process.cmd.Wait() // the outcome is in ProcessState
	}()
	return process, nil
}

// Await waits until the standard output matches pattern, and returns the match
// with its submatches. It fails if the process exits first.
func (p *Process) Await(ctx context.Context, pattern *regexp.Regexp) ([]string, error) {
	for exited := false; ; {
		text, grown := p.stdout.watch()
		if match := pattern.FindStringSubmatch(text); match != nil {
			return match, nil
		}
		if exited {
			return nil, fmt.Errorf("%s ended with %s:\n%s%s", p.cmd.Path, p.cmd.ProcessState, text, &p.stderr)
		}
		select {
		case <-grown:
		case <-p.done:
			exited = true
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for %#q: %w\n%s%s", pattern, ctx.Err(), text, &p.stderr)
		}
	}
}

// Done returns a channel that is closed when the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// End sends a signal and waits for the exit. It kills a process that takes far
// too long, or whose system lacks the signal. Further calls return the same result.
func (p *Process) End(signal os.Signal) Result {
	kill := func() { _ = p.cmd.Process.Kill() } // it fails only if the process is gone
	if p.cmd.Process.Signal(signal) != nil {
		kill()
	}
	defer time.AfterFunc(stopPatience, kill).Stop()
	<-p.done
	return Result{Stdout: p.stdout.String(), Stderr: p.stderr.String(), Status: p.cmd.ProcessState.ExitCode()}
}

// Stop ends the process as a service manager would.
func (p *Process) Stop() Result { return p.End(syscall.SIGTERM) }

// Kill ends the process as kill -9 does.
func (p *Process) Kill() Result { return p.End(os.Kill) }

// PID returns the system's number for the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }
