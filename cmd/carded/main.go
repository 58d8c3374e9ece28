// Command carded is the registry, and the command line for its users.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/store/embedded"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends a slow shutdown
	program := cli.Program[commands]{Version: cli.Version(version()), Defaults: kong.Vars{"data_dir": embedded.DefaultDir()}}
	os.Exit(program.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// release is the version in an archive's name. scripts/dist sets it with the
// linker's -X main.release, so it must keep this name and package.
var release string

// version is what --version prints: the release, or else the module version that
// Go stamped into the program.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development"
}
