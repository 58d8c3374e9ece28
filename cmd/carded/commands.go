package main

import (
	"github.com/alecthomas/kong"

	"github.com/carded-mcp/carded/internal/cli/account"
	"github.com/carded-mcp/carded/internal/cli/admin"
	"github.com/carded-mcp/carded/internal/cli/hosts"
	"github.com/carded-mcp/carded/internal/cli/offline"
	"github.com/carded-mcp/carded/internal/cli/operator"
	"github.com/carded-mcp/carded/internal/cli/publisher"
	"github.com/carded-mcp/carded/internal/cli/reviewer"
)

// commands is the command tree. [cli.Program] says what the tags scoped and launches mean.
type commands struct {
	Serve     operator.Serve     `cmd:"" group:"Run the registry" help:"Start the registry."`
	RotateKey operator.RotateKey `cmd:"" group:"Run the registry" help:"Add a new signing key to the key file."`
	Backup    operator.Backup    `cmd:"" group:"Run the registry" help:"Write the database and the signing keys to one archive."`
	Restore   operator.Restore   `cmd:"" group:"Run the registry" help:"Put such an archive back, while the registry is stopped."`

	ReleaseHold admin.ReleaseHold `cmd:"" group:"Run the registry" help:"Stop holding everything for review after a restore."`

	Login  account.Login  `cmd:"" group:"Sign in" help:"Sign in with a browser, and keep the session for later commands."`
	Logout account.Logout `cmd:"" group:"Sign in" help:"Revoke that session and forget it."`
	Enroll account.Enroll `cmd:"" scoped:"" group:"Sign in" help:"Give this device a token of its own, so that guards and audits need no variable."`
	Whoami account.Whoami `cmd:"" group:"Sign in" help:"Show the name, role and organisation that commands act as."`

	Inspect offline.Inspect `cmd:"" launches:"" group:"Without a registry" help:"Show what a site, endpoint, card, web root or package offers."`
	Diff    offline.Diff    `cmd:"" launches:"" group:"Without a registry" help:"Compare two of them, and exit 1 if the second can do more."`
	Verify  offline.Verify  `cmd:"" group:"Without a registry" help:"Check a file's Sigstore signature, or a release's provenance."`

	Add      admin.Add      `cmd:"" launches:"" scoped:"" group:"Servers" help:"Add a site or endpoint and crawl it now, or add a stdio server."`
	Import   admin.Import   `cmd:"" group:"Servers" help:"Register the origins in a file, or in another registry."`
	List     admin.List     `cmd:"" scoped:"" group:"Servers" help:"List and search servers."`
	Show     reviewer.Show  `cmd:"" scoped:"" group:"Servers" help:"Show a server, its decision and all that waits for review."`
	Origins  admin.Origins  `cmd:"" scoped:"" group:"Servers" help:"List origins, or show one with its latest crawls."`
	Crawl    admin.Crawl    `cmd:"" scoped:"" group:"Servers" help:"Crawl an origin now."`
	Probe    admin.Probe    `cmd:"" scoped:"" group:"Servers" help:"Run packages' candidates in a sandbox, and report what they offer."`
	Withdraw admin.Withdraw `cmd:"" scoped:"" group:"Servers" help:"Stop crawling an origin, and delist its servers."`

	RemoveCredential admin.RemoveCredential `cmd:"" scoped:"" group:"Servers" help:"Delete the credential that an origin is crawled with."`

	Queue     reviewer.Queue     `cmd:"" scoped:"" group:"Review" help:"List what waits for review, most wanted first."`
	Review    reviewer.Review    `cmd:"" scoped:"" group:"Review" help:"Walk through the queue, and settle each item."`
	Approve   reviewer.Approve   `cmd:"" scoped:"" group:"Review" help:"Approve servers as they were shown, or a package that hosts want."`
	Reject    reviewer.Reject    `cmd:"" scoped:"" group:"Review" help:"Turn down a version or reported facts."`
	Dismiss   reviewer.Dismiss   `cmd:"" scoped:"" group:"Review" help:"Take something unknown that hosts want out of the queue."`
	Unapprove reviewer.Unapprove `cmd:"" scoped:"" group:"Review" help:"Take an approval back."`
	Retire    reviewer.Retire    `cmd:"" scoped:"" group:"Review" help:"End the approval of one release, now or later."`
	Approvals reviewer.Approvals `cmd:"" scoped:"" group:"Review" help:"List who approved what, or what was approved at a time."`

	Block       admin.Block       `cmd:"" scoped:"" group:"Deny" help:"Deny a server, address, package or signer in one organisation."`
	Revoke      admin.Revoke      `cmd:"" scoped:"" group:"Deny" help:"The same but, as an operator or publisher, for all."`
	Revocations admin.Revocations `cmd:"" scoped:"" group:"Deny" help:"List blocks and revocations."`
	Lift        admin.Lift        `cmd:"" scoped:"" group:"Deny" help:"End a block or revocation."`

	Policy    admin.Policy    `cmd:"" scoped:"" group:"Administer" help:"Show, try and set the policy."`
	Orgs      admin.Orgs      `cmd:"" scoped:"" group:"Administer" help:"Create and list organisations."`
	Tokens    admin.Tokens    `cmd:"" scoped:"" group:"Administer" help:"Make, list and revoke tokens."`
	Webhooks  admin.Webhooks  `cmd:"" scoped:"" group:"Administer" help:"Send alerts to a URL, and see how that went."`
	Inventory admin.Inventory `cmd:"" scoped:"" group:"Administer" help:"List which device ran which release, and what is unguarded."`
	Log       admin.Log       `cmd:"" scoped:"" group:"Administer" help:"Read or export the audit trail."`

	Enrollments admin.Enrollments `cmd:"" scoped:"" group:"Administer" help:"Make, list and revoke the keys that enrol devices."`
	Devices     admin.Devices     `cmd:"" scoped:"" group:"Administer" help:"List and revoke enrolled devices."`

	Submit publisher.Submit `cmd:"" group:"For publishers" help:"Prove that an origin is yours, list it, and get a token for it."`

	Check    hosts.Check    `cmd:"" group:"For hosts" help:"Ask whether a host may connect, and exit 0 only on allow."`
	Guard    hosts.Guard    `cmd:"" launches:"" scoped:"" group:"For hosts" help:"Be an MCP server on stdio that lets through only what is approved of the real one."`
	Wrap     hosts.Wrap     `cmd:"" scoped:"" group:"For hosts" help:"Put the servers in hosts' configurations behind the guard."`
	BasePath hosts.BasePath `cmd:"" group:"For hosts" help:"Make a secret URL at which hosts read the allowed servers as an MCP registry."`
	Audit    hosts.Audit    `cmd:"" scoped:"" group:"For hosts" help:"Check the servers in hosts' configurations, and exit 0 only if all are allowed."`
	Export   hosts.Export   `cmd:"" scoped:"" group:"For hosts" help:"Write the allowed servers in a host's own format."`
	Name     hosts.Name     `cmd:"" scoped:"" group:"For hosts" help:"Choose what exports call a server."`

	Init publisher.Init `cmd:"" launches:"" group:"For publishers" help:"Write a server card, and the files that point to it, from a live server."`
	Lint publisher.Lint `cmd:"" group:"For publishers" help:"Say what is wrong with a site, web root or card, and how to mend it."`
	Sign publisher.Sign `cmd:"" group:"For publishers" help:"Sign a card with Sigstore."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`
}
