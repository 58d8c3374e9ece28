package mcpwire

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// newCommand is how every local server is run.
func newCommand(argv []string, stderr io.Writer) *exec.Cmd {
	command := exec.Command(argv[0], argv[1:]...)
	command.Env, command.Stderr, command.WaitDelay = withoutSettings(os.Environ()), stderr, exitPatience
	return command
}

// withoutSettings drops our own variables. With our token a server could approve itself.
func withoutSettings(environment []string) []string {
	return slices.DeleteFunc(environment, func(pair string) bool { return strings.HasPrefix(strings.ToUpper(pair), "CARDED_") })
}

// DialCommand runs a server, which inherits no CARDED_ variable. Ending the
// connection kills it, and on Unix its process group, since launchers such as npx
// run the real server as their child.
func DialCommand(argv []string, stderr io.Writer) Dialer {
	return func(lifetime context.Context) (Conn, error) {
		command := newCommand(argv, stderr)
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
