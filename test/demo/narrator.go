package main

import (
	"context"
	"fmt"
	"os"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/binary"
)

// The exit statuses that the story expects.
const (
	exitOK = 0
	exitNo = 1
)

// A narrator prints the story and runs its commands. After the first failure it
// does nothing more, and err says what went wrong.
type narrator struct {
	carded binary.Program
	err    error
}

// say prints a line of narration.
func (n *narrator) say(text string) {
	if n.err == nil {
		fmt.Printf("\n%s\n", bold("# "+text))
	}
}

// show prints a command as a user would type it, and then its real output.
func (n *narrator) show(ctx context.Context, status int, args ...string) {
	if result := n.run(ctx, status, args...); n.err == nil {
		fmt.Printf("$ %s\n%s%s", commandLine(args), result.Stdout, result.Stderr)
	}
}

// run runs a command out of sight.
func (n *narrator) run(ctx context.Context, status int, args ...string) (result binary.Result) {
	if n.err != nil {
		return result
	}
	result, n.err = n.carded.Run(ctx, args...)
	if n.err == nil && result.Status != status {
		n.err = fmt.Errorf("%s exited %d, not %d:\n%s%s", commandLine(args), result.Status, status, result.Stdout, result.Stderr)
	}
	return result
}

// digest returns what a user would copy from the description of a server.
func (n *narrator) digest(ctx context.Context, name string) string {
	var server v1.Server
	if result := n.run(ctx, exitOK, "show", name, "--json"); n.err == nil {
		n.err = json.Unmarshal([]byte(result.Stdout), &server)
	}
	return server.Digest.Short()
}

func (n *narrator) release(p *publisher, version string) {
	if n.err == nil {
		n.err = p.release(version)
	}
}

func commandLine(args []string) string { return "carded " + launch.Command(args).String() }

func bold(text string) string {
	if os.Getenv("NO_COLOR") != "" || !isTerminal(os.Stdout) {
		return text
	}
	return "\x1b[1m" + text + "\x1b[0m"
}
