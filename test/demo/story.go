package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/carded-mcp/carded/launch"
)

// tell follows one server from its registration to its revocation, and a package through two releases.
func tell(ctx context.Context, s *stage) error {
	n, issues, docs := &narrator{carded: s.carded}, s.issues, s.docs
	n.release(docs, "2.3.0")
	n.run(ctx, exitOK, "add", docs.URL)
	n.run(ctx, exitOK, "approve", docs.name(), "--yes")

	n.say("Acme's release workflow signs the card of its MCP server. Register the site.")
	n.release(issues, "1.0.0")
	n.show(ctx, exitOK, "add", issues.URL)

	n.say("The signature is valid, but anyone can sign. A host that asks is told to wait.")
	n.show(ctx, exitNo, "check", issues.endpoint())

	n.say("Read-only access is fine. Approve exactly the version that was shown.")
	n.show(ctx, exitOK, "approve", issues.name(), "--digest", n.digest(ctx, issues.name()))
	n.show(ctx, exitOK, "check", issues.endpoint())

	n.say("A patch release, signed as before, slips in a scope. Crawl now rather than in an hour.")
	n.release(issues, "1.0.1")
	n.show(ctx, exitOK, "add", issues.URL)

	n.say("The server can do more than was approved, so it is held for review.")
	n.show(ctx, exitNo, "check", issues.endpoint())

	n.say("Nobody agreed to that. Revoke the server.")
	n.show(ctx, exitOK, "revoke", issues.name(), "--reason", "asks for admin rights")
	n.show(ctx, exitNo, "check", issues.endpoint())

	followPackage(ctx, n, s)

	n.say("Meanwhile other servers were added. Two have grown, one is new, and one's site is down.")
	populate(ctx, n, s)
	n.show(ctx, exitOK, "list")
	return n.err
}

// invite prints what a reader needs to carry on alone.
func invite(s *stage) {
	fmt.Printf(`
%s

  export CARDED_URL=%s CARDED_TOKEN=%s PATH=%s:"$PATH"

  carded show %s
  carded check %s --json
  carded origins
  carded revocations
  curl "$CARDED_URL/v1/revocations.jws"
  curl "$CARDED_URL/openapi.json"

To let the server back in, carded lift its revocation and then carded approve it.

%s

  %s

Press Ctrl-C to stop the registry and delete its data.
`, bold("# The registry is still running. In another terminal:"),
		s.registry.URL, s.token, launch.Command{filepath.Dir(s.carded.Path)}, s.issues.name(), s.docs.endpoint(),
		bold("# Open the console, and review what "+s.mail.name()+" has become. The link works once:"), s.signInLink)
}

// openBrowser is a convenience that may fail, since the address is printed too.
func openBrowser(address string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	} else if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "" {
		return // a text browser would take over the terminal
	}
	go func() { _ = exec.CommandContext(context.Background(), opener, address).Run() }()
}
