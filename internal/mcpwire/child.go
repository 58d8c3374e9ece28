package mcpwire

import (
	"cmp"
	"context"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// exitPatience is how long a server gets to leave by itself once its input has ended.
	exitPatience = time.Second
	// termPatience is how long it then gets after SIGTERM.
	termPatience = 2 * time.Second
	// groupPoll is how often we look whether a server's own children have left.
	groupPoll = 10 * time.Millisecond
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

// DialProcess runs a server, which inherits no CARDED_ variable. What it prints besides
// messages is dropped.
//
// Close ends its input, then sends SIGTERM, and at last SIGKILL, and returns once it is
// gone. On Unix the signals go to its process group, since launchers such as npx run the
// real server as their child. When the lifetime ends, no more is read or written and
// SIGTERM is sent at once. Close must still be called to wait for the rest.
func DialProcess(p Process) Dialer {
	return func(lifetime context.Context) (Conn, error) {
		command := exec.Command(p.Argv[0], p.Argv[1:]...)
		command.Env, command.Dir, command.Stderr = append([]string{}, p.Environ...), p.Dir, p.Stderr // a nil Env would mean ours
		return startChild(lifetime, command, exitPatience)
	}
}

// StartCommand is [DialProcess] for a caller that prepares and watches the process
// itself. All that is read of the server's standard output is copied to tap.
func StartCommand(lifetime context.Context, command *exec.Cmd, tap io.Writer) (Conn, error) {
	return startTapped(lifetime, command, exitPatience, tap)
}

// isSetting reports whether a variable is one of our own. With our token a server could approve itself.
func isSetting(pair string) bool { return strings.HasPrefix(strings.ToUpper(pair), "CARDED_") }

// startChild is how every local server is run.
func startChild(lifetime context.Context, command *exec.Cmd, patience time.Duration) (Conn, error) {
	return startTapped(lifetime, command, patience, io.Discard)
}

// startTapped also copies to tap all that is read of the server's standard output.
func startTapped(lifetime context.Context, command *exec.Cmd, patience time.Duration, tap io.Writer) (Conn, error) {
	command.Env = append([]string{}, slices.DeleteFunc(command.Environ(), isSetting)...)
	command.WaitDelay = cmp.Or(command.WaitDelay, exitPatience)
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
	c := &child{lines: NewLines(io.TeeReader(output, tap), input), input: input, command: command}
	c.stop = sync.OnceValue(func() error { return c.escalate(lifetime, patience) })
	context.AfterFunc(lifetime, func() {
		input.Close()
		output.Close()
		_ = c.stop() // Close reports it
	})
	return c, nil
}

type child struct {
	lines   *Lines
	input   io.Closer
	command *exec.Cmd
	// stop acts once, for afterwards the group's id may be another's.
	stop func() error

	awaited awaited
	// unread is the rest of a line that had several messages.
	unread []arrival
}

func (c *child) Write(m Message) error {
	c.awaited.note(m)
	return c.lines.Write(m)
}

func (c *child) Read() (Message, error) {
	for {
		for len(c.unread) > 0 {
			a := c.unread[0]
			c.unread[0], c.unread = arrival{}, c.unread[1:]
			// A log may quote our own requests, which must not come back as the server's.
			if c.awaited.claim(&a) || !a.afterText || isListChange(a.message) {
				return a.message, a.err
			}
		}
		line, err := c.lines.next()
		if err != nil {
			return Message{}, err
		}
		c.unread = unframe(line)
	}
}

func (c *child) Close() error { return c.stop() }

// escalate stops the server by ever harder means, and returns how it exited.
func (c *child) escalate(lifetime context.Context, patience time.Duration) error {
	c.input.Close()
	var exit error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		exit = c.command.Wait()
	}()
	select {
	case <-exited:
	case <-lifetime.Done():
	case <-time.After(patience):
	}
	leader := c.command.Process
	terminateGroup(leader)
	for deadline := time.Now().Add(termPatience); groupLives(leader); time.Sleep(groupPoll) {
		if time.Now().After(deadline) {
			killGroup(leader)
			break
		}
	}
	<-exited
	return exit
}
