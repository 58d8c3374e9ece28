// Command carded is the registry, and the command line for its users.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/carded-mcp/carded/store/embedded"
)

type commands struct {
	Serve     serveCmd     `cmd:"" group:"Run the registry" help:"Start the registry."`
	RotateKey rotateKeyCmd `cmd:"" group:"Run the registry" help:"Add a new signing key to the key file."`
	Backup    backupCmd    `cmd:"" group:"Run the registry" help:"Write the database and the signing keys to one archive."`
	Restore   restoreCmd   `cmd:"" group:"Run the registry" help:"Put such an archive back, while the registry is stopped."`

	Login  loginCmd  `cmd:"" group:"Sign in" help:"Sign in with a browser, and keep the session for later commands."`
	Logout logoutCmd `cmd:"" group:"Sign in" help:"Revoke that session and forget it."`
	Whoami whoamiCmd `cmd:"" group:"Sign in" help:"Show the name, role and organisation that commands act as."`

	Inspect inspectCmd `cmd:"" group:"Without a registry" help:"Show what a site, endpoint, card or web root offers."`
	Diff    diffCmd    `cmd:"" group:"Without a registry" help:"Compare two of them, and exit 1 if the second can do more."`
	Verify  verifyCmd  `cmd:"" group:"Without a registry" help:"Check a file's Sigstore signature."`

	Add      addCmd      `cmd:"" scoped:"" group:"Servers" help:"Add a site or endpoint and crawl it now, or add a stdio server."`
	Import   importCmd   `cmd:"" group:"Servers" help:"Register the origins in a file, or in another registry."`
	List     listCmd     `cmd:"" scoped:"" group:"Servers" help:"List and search servers."`
	Show     showCmd     `cmd:"" scoped:"" group:"Servers" help:"Show a server, its decision and all that waits for review."`
	Origins  originsCmd  `cmd:"" scoped:"" group:"Servers" help:"List origins, or show one with its latest crawls."`
	Crawl    crawlCmd    `cmd:"" scoped:"" group:"Servers" help:"Crawl an origin now."`
	Withdraw withdrawCmd `cmd:"" scoped:"" group:"Servers" help:"Stop crawling an origin, and delist its servers."`

	Queue     queueCmd     `cmd:"" scoped:"" group:"Review" help:"List what waits for review, most wanted first."`
	Review    reviewCmd    `cmd:"" scoped:"" group:"Review" help:"Walk through the queue, and settle each item."`
	Approve   approveCmd   `cmd:"" scoped:"" group:"Review" help:"Approve servers as they were shown."`
	Reject    rejectCmd    `cmd:"" scoped:"" group:"Review" help:"Turn down a version or reported facts."`
	Dismiss   dismissCmd   `cmd:"" scoped:"" group:"Review" help:"Take something unknown that hosts want out of the queue."`
	Unapprove unapproveCmd `cmd:"" scoped:"" group:"Review" help:"Take an approval back."`
	Approvals approvalsCmd `cmd:"" scoped:"" group:"Review" help:"List who approved what, or what was approved at a time."`

	Block       blockCmd       `cmd:"" scoped:"" group:"Deny" help:"Deny a server, address, package or signer in one organisation."`
	Revoke      revokeCmd      `cmd:"" scoped:"" group:"Deny" help:"The same but, as an operator or publisher, for all."`
	Revocations revocationsCmd `cmd:"" scoped:"" group:"Deny" help:"List blocks and revocations."`
	Lift        liftCmd        `cmd:"" scoped:"" group:"Deny" help:"End a block or revocation."`

	Policy   policyCmd   `cmd:"" scoped:"" group:"Administer" help:"Show, try and set the policy."`
	Orgs     orgsCmd     `cmd:"" scoped:"" group:"Administer" help:"Create and list organisations."`
	Tokens   tokensCmd   `cmd:"" scoped:"" group:"Administer" help:"Make, list and revoke tokens."`
	Webhooks webhooksCmd `cmd:"" scoped:"" group:"Administer" help:"Send alerts to a URL, and see how that went."`
	Log      logCmd      `cmd:"" scoped:"" group:"Administer" help:"Read or export the audit trail."`

	Submit submitCmd `cmd:"" group:"For publishers" help:"Prove that an origin is yours, list it, and get a token for it."`

	Check    checkCmd    `cmd:"" group:"For hosts" help:"Ask whether a host may connect, and exit 0 only on allow."`
	Guard    guardCmd    `cmd:"" scoped:"" group:"For hosts" help:"Be an MCP server on stdio that lets through only what is approved of the real one."`
	BasePath basePathCmd `cmd:"" group:"For hosts" help:"Make a secret URL at which hosts read the allowed servers as an MCP registry."`
	Audit    auditCmd    `cmd:"" scoped:"" group:"For hosts" help:"Check the servers in hosts' configurations, and exit 0 only if all are allowed."`
	Export   exportCmd   `cmd:"" scoped:"" group:"For hosts" help:"Write the allowed servers in a host's own format."`

	Init initCmd `cmd:"" group:"For publishers" help:"Write a server card, and the files that point to it, from a live server."`
	Lint lintCmd `cmd:"" group:"For publishers" help:"Say what is wrong with a site, web root or card, and how to mend it."`
	Sign signCmd `cmd:"" group:"For publishers" help:"Sign a card with Sigstore."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

// launchCommand is what follows -- for the commands in launchers. The dashes are
// required, so that a mistyped file name is never run.
type launchCommand []string

var launchers = []string{"add", "inspect", "diff", "init", "guard"}

// The exit statuses. A command that ran and has a negative answer exits 1.
const (
	exitNo    = 1
	exitError = 2
)

// exitStatus ends a command that has already printed its answer.
type exitStatus int //nolint:errname // it is an outcome more than an error

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends a slow shutdown
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	out := &printer{in: stdin, out: stdout, err: stderr}
	var launch launchCommand
	if dashes := slices.Index(args, "--"); dashes >= 0 && slices.Contains(launchers, args[0]) {
		args, launch = args[:dashes], args[dashes+1:]
	}
	parser := kong.Must(new(commands),
		kong.Name("carded"),
		kong.Description("A discovery registry and trust service for MCP servers."),
		scopedEnvars("CARDED"),
		kong.DefaultEnvars("CARDED"),
		kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"version": version(), "data_dir": embedded.DefaultDir()},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(out, launch),
	)
	command, err := parser.Parse(args)
	if err != nil {
		out.warnf("carded: %v (see carded --help)", err)
		return exitError
	}
	if err = command.Run(); err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	out.warnf("carded: %v", err)
	return exitError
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

// cacheDir is where commands keep the public Sigstore root. It is empty, for no
// cache, where the user has no home.
func cacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "carded")
}
