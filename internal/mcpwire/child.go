package mcpwire

import (
	"context"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// Process is a local server to run.
type Process struct {
	Argv []string
	// Environ is all of its environment, as NAME=value.
	Environ []string
	// Dir is empty for the working directory.
	Dir    string
	Stderr io.Writer
}

// command is how every local server is run.
func (p Process) command() *exec.Cmd {
	command := exec.Command(p.Argv[0], p.Argv[1:]...)
	command.Env, command.Dir, command.Stderr, command.WaitDelay = withoutSettings(p.Environ), p.Dir, p.Stderr, exitPatience
	return command
}

// withoutSettings drops our own variables. With our token a server could approve itself.
func withoutSettings(environment []string) []string {
	kept := append([]string{}, environment...) // never nil, which would mean all of ours
	return slices.DeleteFunc(kept, func(pair string) bool { return strings.HasPrefix(strings.ToUpper(pair), "CARDED_") })
}

// DialProcess runs a server, which inherits no CARDED_ variable. Ending the
// connection kills it, and on Unix its process group, since launchers such as npx
// run the real server as their child.
func DialProcess(p Process) Dialer {
	return func(lifetime context.Context) (Conn, error) {
		command := p.command()
		leadGroup(command)
		input, err := command.StdinPipe()
		if err != nil {
			return nil, err
		}
		output, err := command.StdoutPipe()
		if err != nil {
			return nil, err
		}
		if err := command.Start(); err != nil {
			return nil, err
		}
		c := &child{Lines: NewLines(output, input), input: input, command: command}
		c.kill = sync.OnceFunc(func() { killGroup(command.Process) })
		context.AfterFunc(lifetime, func() {
			c.kill()
			input.Close()
			output.Close()
		})
		return c, nil
	}
}

type child struct {
	*Lines
	input   io.Closer
	command *exec.Cmd
	// kill acts once, for afterwards the group's id may be another's.
	kill func()
}

func (c *child) Close() error {
	c.input.Close()
	defer c.kill()
	defer time.AfterFunc(exitPatience, c.kill).Stop()
	return c.command.Wait()
}
