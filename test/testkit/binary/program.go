package binary

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A Program is an executable with the settings that it runs under.
type Program struct {
	Path string
	// Env holds NAME=value pairs. The program inherits the rest of our
	// environment, less the CARDED_ variables, which may name a real registry.
	Env []string
}

// With returns the program with further NAME=value pairs, which override the
// earlier ones.
func (p Program) With(env ...string) Program {
	p.Env = slices.Concat(p.Env, env)
	return p
}

// Command returns a command that is ready to run, and that leaves this machine's keyring alone.
func (p Program) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Path, args...)
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), isSetting), []string{"CARDED_GUARD_NO_KEYRING=true"}, p.Env)
	return cmd
}

// isSetting spares the one variable that describes the machine.
func isSetting(pair string) bool {
	return strings.HasPrefix(pair, "CARDED_") && !strings.HasPrefix(pair, "CARDED_POSTGRES_BIN=")
}

// A Result is what a process left behind.
type Result struct {
	Stdout, Stderr string
	// Status is the exit status, or -1 if a signal ended the process.
	Status int
}

// Run runs the program to its end. An exit status other than 0 is no error.
func (p Program) Run(ctx context.Context, args ...string) (Result, error) {
	var stdout, stderr strings.Builder
	cmd := p.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = ctx.Err()
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}, err
}
