package guard

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/secret"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// Command returns a local server. At each start, one that names no exact release is pinned
// to the newest that is approved. It inherits the environment, less the CARDED_ variables
// and those that change what code runs, and a project's files do not choose its package.
func Command(argv []string, stderr io.Writer) Upstream {
	return CommandOn(local.Here(local.Settings{}), argv, stderr)
}

// CommandOn is [Command] with a machine's own settings.
func CommandOn(machine local.Machine, argv []string, stderr io.Writer) Upstream {
	command := machine.Command(argv)
	return Upstream{spellings: command.Spellings(), choose: func(mirror Mirror) target {
		c := child{machine, command.Pinned(mirror), stderr}
		return target{host.Command(c.argv...), c.start}
	}}
}

// child is one release of a local server, in the spelling that was decided on.
type child struct {
	machine local.Machine
	argv    launch.Command
	stderr  io.Writer
}

func (c child) start(lifetime context.Context, permit host.Permit, _ oauth.Approval, log *slog.Logger) (mcpwire.Conn, error) {
	p, err := c.prepare(permit, log)
	if err != nil {
		return nil, err
	}
	log.LogAttrs(lifetime, slog.LevelInfo, "starting the server", describe(c.argv)...)
	process := mcpwire.Process{Argv: p.Argv, Environ: p.Environ, Dir: p.Dir, Stderr: c.stderr}
	conn, err := mcpwire.DialProcess(process)(lifetime)
	if err != nil {
		p.Remove()
		return nil, err
	}
	return tidyConn{conn, p, sync.OnceValue(process.Mask)}, nil
}

// prepare says how the process differs from what the host would have started. In monitor
// mode it does not differ.
func (c child) prepare(permit host.Permit, log *slog.Logger) (local.Process, error) {
	if permit.Monitored {
		warnIfAny(log, "would drop variables that change what code runs", "names", c.machine.Dropped(permit.Decision.AllowedEnv)...)
		warnIfAny(log, "would keep the launcher from the project's files", "found", c.machine.ProjectFile(c.argv))
		return local.Process{Argv: c.argv, Environ: c.machine.Environ}, nil
	}
	p, err := c.machine.Prepare(c.argv, permit.Decision.AllowedEnv)
	warnIfAny(log, "dropped variables that change what code runs, since neither the approval nor the machine's settings name them", "names", p.Dropped...)
	if len(p.SkippedPath) > 0 {
		log.Info("took the project's folders off the PATH", "count", len(p.SkippedPath))
	}
	if p.Moved {
		log.Warn("the server runs outside the working directory, so that its launcher reads no project's files; relative paths will not lead to the project",
			"found", p.ProjectFile, "folder", p.Dir)
	} else if p.Dir != "" {
		log.Info("the launcher ignores the project's files, and the server keeps the working directory", "found", p.ProjectFile)
	}
	return p, err
}

func warnIfAny(log *slog.Logger, message, key string, values ...string) {
	if text := strings.Join(values, ", "); text != "" {
		log.Warn(message, key, text)
	}
}

// describe names what runs, without the values of its arguments, which may be secret.
func describe(argv launch.Command) []slog.Attr {
	question, _ := trust.AboutCommand(argv) // a command that cannot be asked about gets no name
	attrs := []slog.Attr{slog.String("runs", question.Wanted().String())}
	if l := launch.Read(argv); l.Shape() != nil {
		attrs = append(attrs, slog.String("launch", strings.Join(l.Shape(), " ")))
	}
	return attrs
}

// tidyConn removes the launcher's folder once the server has ended.
type tidyConn struct {
	mcpwire.Conn
	process local.Process
	mask    func() secret.Mask
}

// Mask implements [mcpwire.CredentialHolder].
func (c tidyConn) Mask() secret.Mask { return c.mask() }

func (c tidyConn) Close() error {
	defer c.process.Remove()
	return c.Conn.Close()
}
