// Package cli runs carded's command line, and holds the kinds of argument that
// commands share. The commands are in its subpackages, by audience: admin, reviewer,
// account, hosts, publisher, offline and operator. Only operator imports the server.
package cli

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// A Program is a tree of kong commands. A command's Run may ask for a context, a
// [*terminal.Printer], the [Version] and a [LaunchCommand].
//
// A command that is tagged scoped has its own name in its flags' variables. One that
// is tagged launches gets what follows -- as its LaunchCommand.
type Program[Commands any] struct {
	Version Version
	// Defaults are the values of the variables in the tree's tags.
	Defaults kong.Vars
}

// Version is what --version prints.
type Version string

// LaunchCommand is the command that starts a server on stdio. The dashes before it
// are required, so that a mistyped file name is never run.
type LaunchCommand []string

// An adviser is a command that can reword its error to say what to do about it.
type adviser interface{ Advise(error) error }

// Run carries out one command, and returns its exit status.
func (p Program[Commands]) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	out := &terminal.Printer{In: stdin, Out: stdout, Err: stderr}
	parser := kong.Must(treeFor[Commands](args).Interface(),
		kong.Name("carded"),
		kong.Description("A discovery registry and trust service for MCP servers."),
		scopedEnvars("CARDED"),
		kong.DefaultEnvars("CARDED"),
		kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"version": string(p.Version)}, p.Defaults,
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(out, p.Version),
	)
	args, launch := splitLaunch(parser.Model.Children, args)
	command, err := parser.Parse(args)
	if err != nil {
		out.Warnf("carded: %v (see carded --help)", err)
		return terminal.ExitError
	}
	if err = command.Run(launch); err == nil {
		return 0
	}
	if status, ok := errors.AsType[terminal.ExitStatus](err); ok {
		return int(status)
	}
	if selected, ok := command.Selected().Target.Addr().Interface().(adviser); ok {
		err = selected.Advise(err)
	}
	out.Warnf("carded: %v", err)
	return terminal.ExitError
}

// treeFor returns a new tree with only the command that the arguments start with, or with
// all if they start with none. Reading the whole tree is much of a guard's time to start.
func treeFor[Commands any](args []string) reflect.Value {
	whole := reflect.TypeFor[Commands]()
	var fields []reflect.StructField
	found := false
	for field := range whole.Fields() {
		_, isCommand := field.Tag.Lookup("cmd")
		isNamed := isCommand && len(args) > 0 && strings.ToLower(field.Name) == args[0]
		if isNamed || !isCommand {
			fields, found = append(fields, field), found || isNamed
		}
	}
	if !found {
		return reflect.New(whole)
	}
	return reflect.New(reflect.StructOf(fields))
}

// splitLaunch takes what follows -- off the arguments of a command that launches.
func splitLaunch(commands []*kong.Node, args []string) ([]string, LaunchCommand) {
	dashes := slices.Index(args, "--")
	if dashes < 0 || !slices.ContainsFunc(commands, func(c *kong.Node) bool { return c.Name == args[0] && c.Tag.Has("launches") }) {
		return args, nil
	}
	return args[:dashes], args[dashes+1:]
}
