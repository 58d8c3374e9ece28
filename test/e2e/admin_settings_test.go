package e2e

import (
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

func TestAdminPolicy(t *testing.T) {
	t.Parallel()
	in, pub, server := serveOneServer(t)
	in.approve(t, server)

	broken := tempFile(t, "broken.yaml", []byte("max_age: soon\nrequire:\n  transprots: []\n"))
	for _, command := range []string{"set", "dry-run"} {
		lines := strings.Split(strings.TrimSpace(in.run(t, exitError, "policy", command, broken).Stderr), "\n")
		if len(lines) != 2 || !strings.HasPrefix(lines[0], broken+":1:10: max_age: ") || !strings.HasPrefix(lines[1], broken+":3:3: ") {
			t.Errorf("policy %s: got %q, want each mistake with its place", command, lines)
		}
	}

	const strict = "# No\tissues.\nrequire: {forbid_scopes: ['issues:*']}\n"
	file := tempFile(t, "policy.yaml", []byte(strict))
	in.run(t, exitOK, "policy", "dry-run", file).wantText(t, "allow -> deny", trust.ReasonScopeForbidden, "1 decision would change")
	in.wantDecision(t, pub.endpoint, trust.Allow, trust.ReasonApproved)
	in.run(t, exitOK, "policy", "set", file, "--replaces", "0", "--note", "lock down")
	in.run(t, exitError, "policy", "set", file, "--replaces", "0")
	in.run(t, exitOK, "approve", server.ID, "--yes").wantText(t, "but that is not enough", "Hosts are refused", trust.ReasonScopeForbidden)

	in.run(t, exitOK, "policy", "set", tempFile(t, "policy.yaml", []byte(strict+"mode: monitor\n")), "--json").wantFields(t, "version", "text")
	in.run(t, exitOK, "check", pub.endpoint).wantText(t, "allow (would be deny)")
	in.run(t, exitOK, "policy", "history").wantText(t, "lock down", "operator")
	in.run(t, exitOK, "policy", "show").wantText(t, "monitor")
	if got := in.run(t, exitOK, "policy", "show", "1").Stdout; got != strict {
		t.Errorf("got %q, want the text as it was set", got)
	}
	in.run(t, exitError, "policy", "show", "9")
}

func TestAdminTokensAndLog(t *testing.T) {
	t.Parallel()
	in := serve(t)
	in.run(t, exitOK, "orgs", "create", "acme")
	in.run(t, exitOK, "orgs", "list").wantText(t, "acme", "default")
	token := decode[v1.NewToken](t, in.run(t, exitOK, "tokens", "create", "security-team", "--role", "admin", "--org", "acme", "--json").Stdout)
	admin := in.with("CARDED_TOKEN=" + token.Secret)
	admin.run(t, exitError, "orgs", "create", "other").wantText(t, "operator")
	admin.run(t, exitError, "tokens", "create", "more", "--role", "operator").wantText(t, "operator")
	admin.run(t, exitError, "tokens", "create", "laptops", "--expires", "never")
	admin.run(t, exitOK, "tokens", "create", "laptops", "--expires", "30d").wantText(t, "host token", "for acme")

	admin.run(t, exitOK, "log", "--actor", "security-team").wantText(t, "token.created", "laptops")
	admin.run(t, exitOK, "log", "--limit", "1").wantText(t, "older entries")
	admin.run(t, exitOK, "log", "--until", "30d").wantText(t, "No entry")
	var actions []string
	for line := range strings.Lines(admin.run(t, exitOK, "log", "--jsonl", "--limit", "1").Stdout) {
		actions = append(actions, decode[v1.AuditEntry](t, line).Action)
	}
	if got, want := strings.Join(actions, " "), "token.created token.created org.created"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	in.run(t, exitOK, "tokens", "revoke", token.ID)
	admin.run(t, exitError, "queue").wantText(t, "revoked")
	in.run(t, exitOK, "tokens", "list", "--ended").wantText(t, token.ID, "revoked")
}

func TestAdminWebhooks(t *testing.T) {
	t.Parallel()
	in, receiver := serve(t), newPublisher(t)
	in.run(t, exitError, "webhooks", "add", receiver.URL, "--event", "server.shrank")
	hook := decode[v1.NewWebhook](t, in.run(t, exitOK, "webhooks", "add", receiver.URL+"/hook", "--format", "slack", "--event", "server.grew", "--json").Stdout)
	if hook.Secret == "" {
		t.Error("got no signing secret")
	}
	in.run(t, exitOK, "webhooks", "list").wantText(t, hook.ID, "slack", "server.grew")
	delivery := decode[v1.Delivery](t, in.run(t, exitOK, "webhooks", "test", hook.ID, "--json").Stdout)
	in.run(t, exitOK, "webhooks", "deliveries", hook.ID).wantText(t, delivery.ID)
	in.run(t, exitOK, "webhooks", "delete", hook.ID)
	in.run(t, exitOK, "webhooks", "list").wantText(t, "no webhooks")
}

func TestAdminBlockHoldsInOneOrganization(t *testing.T) {
	t.Parallel()
	in, pub, server := serveOneServer(t)
	in.run(t, exitOK, "orgs", "create", "acme")
	block := runJSON[trust.Revocation](t, in.cli, exitOK, "block", server.ID, "--reason", "not here")
	in.wantDecision(t, pub.endpoint, trust.Deny, trust.ReasonRevoked)
	in.with("CARDED_ORG=acme").wantDecision(t, pub.endpoint, trust.Review, trust.ReasonNotApproved)
	in.run(t, exitOK, "revocations").wantText(t, block.ID)
	in.run(t, exitOK, "lift", block.ID, "--reason", "cleared")
}

func TestAdminVariablesStayWithTheirCommands(t *testing.T) {
	t.Parallel()
	in, pub, server := serveOneServer(t)
	shell := in.with("CARDED_ORG=default", "CARDED_ORIGIN_ID="+server.OriginID, "CARDED_YES=true", "CARDED_NAME=a/card",
		"CARDED_PROBE=true", "CARDED_ROLE=operator", "CARDED_SINCE=2030-01-01T00:00:00Z", "CARDED_LOG_SINCE=7d")
	shell.run(t, exitError, "approve", server.ID).wantText(t, "--digest")
	shell.with("CARDED_APPROVE_YES=true").run(t, exitOK, "approve", server.ID)
	shell.run(t, exitOK, "add", pub.URL)
	shell.run(t, exitError, "withdraw")
	shell.run(t, exitOK, "tokens", "create", "laptops").wantText(t, "host token")
	shell.run(t, exitOK, "tokens", "create", "on-call", "--role", "operator").wantText(t, "every organisation")
	in.run(t, exitError, "tokens", "create", "on-call", "--role", "operator", "--org", "default")
	shell.run(t, exitOK, "revoke", server.ID, "--reason", "here").wantText(t, "for default")
	shell.run(t, exitOK, "revoke", server.ID, "--reason", "everywhere", "--org=").wantText(t, "for every organisation")
}
