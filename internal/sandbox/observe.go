package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

const (
	// maxRetries is how often a server is tried again with the variables that it named.
	maxRetries = 4
	usagePoll  = 50 * time.Millisecond
)

// observe reads what the server offers. While it fails and names variables that it
// lacks, it is tried again with those.
func (j *job) observe(ctx context.Context, release installed) (card.Observation, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, j.Limits.Time, exceeded("the server did not show all that it offers within %s", j.Limits.Time))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	for retries := 0; ; retries++ {
		var stderr tail
		observation, err := mcpwire.ObserveLocal(ctx, func(further bool) mcpwire.Dialer {
			heard := io.Writer(&stderr)
			if j.Stderr != nil && !further {
				heard = io.MultiWriter(heard, j.Stderr)
			}
			return j.dialer(j.process(release, j.jail.layout().emptyFolder), heard, abort)
		})
		switch {
		case ctx.Err() != nil: // a session that was cut short may have had more to show
			return card.Observation{}, stderr.explain(context.Cause(ctx))
		case err == nil, errors.Is(err, mcpwire.ErrRepeats):
			return observation, nil
		case retries == maxRetries || !j.addDummies(variablesIn(stderr.String()+"\n"+err.Error())):
			return card.Observation{}, stderr.explain(fmt.Errorf("it cannot be read as an MCP server on stdio: %w", err))
		}
	}
}

// addDummies reports whether any of the variables is new.
func (p *plan) addDummies(names []string) (added bool) {
	for _, name := range names {
		if len(p.dummies) < maxDummies && p.addDummy(name) {
			added = true
		}
	}
	return added
}

// dialer starts the server in the jail, and aborts the probe if it passes a limit.
func (j *job) dialer(server process, stderr io.Writer, abort context.CancelCauseFunc) mcpwire.Dialer {
	return func(lifetime context.Context) (mcpwire.Conn, error) {
		cmd, cleanup, err := j.jail.command(server)
		if err != nil {
			return nil, err
		}
		printed := &meter{limit: j.Limits.OutputBytes, full: func() {
			abort(exceeded("the server printed more than %d MiB", j.Limits.OutputBytes/mebibyte))
		}}
		cmd.Stderr = io.MultiWriter(printed, stderr)
		withholdDescriptors()
		conn, err := mcpwire.StartCommand(lifetime, cmd, printed)
		if err != nil {
			cleanup()
			return nil, err
		}
		watching, stop := context.WithCancel(context.WithoutCancel(lifetime))
		if j.jail.isolation() != Container { // an engine keeps the limits itself
			go watch(watching, usagePoll, func() error { return checkUsage(cmd.Process.Pid, j.Limits) }, abort)
		}
		return closing{conn, func() { stop(); cleanup() }}, nil
	}
}

// closing is a connection with something to do once the server has ended.
type closing struct {
	mcpwire.Conn
	ended func()
}

func (c closing) Close() error {
	defer c.ended()
	return c.Conn.Close()
}
