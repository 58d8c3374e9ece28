package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// command times the program from start to exit. Words that start with @ are files
// in the scratch folder.
func (b *bench) command(ctx context.Context, name, line string, status int) error {
	args := strings.Fields(strings.ReplaceAll(line, " @", " "+b.dir+"/"))
	program := b.program().With("CARDED_URL="+b.URL, "CARDED_TOKEN="+operatorToken, "XDG_CACHE_HOME="+b.path("cache"), "XDG_CONFIG_HOME="+b.path("config"))
	return timed(name, func() error {
		result, err := program.Run(ctx, args...)
		if err == nil && result.Status != status {
			err = fmt.Errorf("exit status %d: %s", result.Status, result.Stderr)
		}
		return err
	})
}

func (b *bench) measurePolicy(ctx context.Context) error {
	const strict = "rules:\n  - review: server.tools.exists(t, t.name.startsWith('delete_'))\n    message: It can delete.\n"
	return errors.Join(
		os.WriteFile(b.path("strict.yaml"), []byte(strict), 0o600),
		os.WriteFile(b.path("plain.yaml"), []byte("rules: []\n"), 0o600),
		b.command(ctx, "Policy with a CEL rule: dry run", "policy dry-run @strict.yaml", 0),
		b.command(ctx, "Policy with a CEL rule: apply", "policy set @strict.yaml", 0),
		b.command(ctx, "Policy without: apply", "policy set @plain.yaml", 0),
	)
}

func (b *bench) measureCommands(ctx context.Context) error {
	before, after := sampleOf(1), sampleOf(1)
	before.tools, after.tools = 10000, 10001
	known := sampleOf(11).endpoint()
	err := errors.Join(
		os.WriteFile(b.path("before.json"), before.card(), 0o600), os.WriteFile(b.path("after.json"), after.card(), 0o600),
		os.WriteFile(b.path("card.json"), sampleOf(1).card(), 0o600),
		os.WriteFile(b.path("mcp.json"), fmt.Appendf(nil, `{"mcpServers":{"one":{"type":"http","url":%q}}}`, known), 0o600),
		b.command(ctx, "`carded diff` of 10,000 tools", "diff @before.json @after.json", 1),
	)
	for _, line := range []string{
		"whoami", "check " + known, "list", "show " + known, "queue", "approve --yes " + sampleOf(20).endpoint(),
		"revoke --reason=Retired. " + sampleOf(30).endpoint(), "revocations", "audit @mcp.json", "export claude-code",
	} {
		name, _, _ := strings.Cut(line, " ")
		err = errors.Join(err, b.command(ctx, "`carded "+name+"`", line, 0))
	}
	return err
}
