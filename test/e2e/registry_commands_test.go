package e2e

import (
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

// serveOneServer returns a registry that knows one signed, unapproved server.
func serveOneServer(t *testing.T) (*instance, *publisher, v1.Server) {
	t.Helper()
	in, pub := serve(t), newPublisher(t)
	pub.publishSigned(t)
	return in, pub, in.addServer(t, pub.URL)
}

func TestAdd(t *testing.T) {
	t.Parallel()
	in, pub, server := serveOneServer(t)
	in.run(t, exitOK, "add", pub.URL, "--json").wantFields(t, append(serverFields("servers.0."), "id", "problems")...)
	in.run(t, exitOK, "add", pub.URL+cardPath).wantText(t, server.OriginID, server.ID, "review")
	in.run(t, exitError, "add", "ftp://127.0.0.1/")

	// A site with no card is still watched: it may get one.
	empty := newPublisher(t)
	in.run(t, exitOK, "add", empty.URL, "--json").wantFields(t, "id", "servers", "problems.0.code", "problems.0.message")
	in.run(t, exitOK, "origins").wantText(t, pub.URL, empty.URL)
	in.run(t, exitOK, "origins", server.OriginID).wantText(t, pub.URL+cardPath)
}

func TestListAndShow(t *testing.T) {
	t.Parallel()
	in, pub, server := serveOneServer(t)
	in.run(t, exitOK, "list").wantText(t, server.ID, server.Name, "review", pub.endpoint)
	in.run(t, exitOK, "list", "get_issue", "--json").wantFields(t, append(serverFields("servers.0."), "next_cursor")...)
	for _, filter := range []string{"no_such_tool", "--decision=allow"} {
		none := in.run(t, exitOK, "list", filter, "--json")
		none.wantFields(t, "servers")
		if got := decode[v1.ServerList](t, none.Stdout).Servers; len(got) > 0 {
			t.Errorf("list %s: got %v, want nothing", filter, got)
		}
	}

	for _, reference := range []string{server.ID, server.Name, pub.endpoint} {
		in.run(t, exitOK, "show", reference).wantText(t, server.ID, server.Digest.String(), "Versions")
	}
	in.run(t, exitOK, "show", server.ID, "--json").wantFields(t, append(serverFields(""), "decision", "reasons.0.code")...)
	in.run(t, exitError, "show", "no-such-server")
}

func TestANameThatTwoServersShareNamesNeither(t *testing.T) {
	t.Parallel()
	in, _, server := serveOneServer(t)
	twin := newPublisher(t)
	twin.publish(t)
	twinID := in.addServer(t, twin.URL).ID
	for _, args := range [][]string{{"show"}, {"approve", "--yes"}, {"revoke", "--reason", "an impostor"}} {
		in.run(t, exitError, append(args, server.Name)...).wantText(t, server.ID, twinID)
	}
}

func TestApproveTakesOnlyTheVersionThatWasSeen(t *testing.T) {
	t.Parallel()
	in, pub, seen := serveOneServer(t)
	in.run(t, exitError, "approve", seen.ID).wantText(t, "--digest", "--yes")

	pub.card.Auth.Scopes = append(pub.card.Auth.Scopes, "admin")
	pub.publishSigned(t)
	current := in.addServer(t, pub.URL)
	in.run(t, exitError, "approve", seen.ID, "--digest", seen.Digest.String()).wantText(t, current.Digest.Short())
	in.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonNotApproved)

	in.run(t, exitOK, "approve", seen.ID, "--digest", current.Digest.Short()).wantText(t, "Approved")
	in.wantDecision(t, pub.endpoint, trust.Allow, trust.ReasonApproved)
	in.run(t, exitOK, "approve", seen.ID, "--yes", "--json").wantFields(t, "id", "org", "server_id", "digest", "approved_at")
}

func TestCheck(t *testing.T) {
	t.Parallel()
	in, pub, server := serveOneServer(t)
	always := []string{"decision", "reasons.0.code", "reasons.0.message", "changes", "allowed_tools"}
	in.run(t, exitNo, "check", exampleEndpoint, "--json").wantFields(t, always...)
	in.run(t, exitNo, "check", pub.endpoint).wantText(t, "review", "not_approved")

	in.approve(t, server)
	in.run(t, exitOK, "check", pub.endpoint).wantText(t, "allow")
	in.run(t, exitOK, "check", pub.endpoint, "--json").wantFields(t, append(always, "server_id", "allowed_tools.get_issue.0")...)

	// A new tool holds back only itself.
	pub.card.Tools = append(pub.card.Tools, tool{Name: "delete_issue"})
	pub.publishSigned(t)
	in.add(t, pub.URL)
	in.run(t, exitNo, "check", pub.endpoint).wantText(t, "review", "tool.added", "delete_issue")
	held := in.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonExpanded)
	if len(held.AllowedTools) != 1 || held.AllowedTools[0].Name != "get_issue" {
		t.Errorf("got the allowed tools %v, want only get_issue", held.AllowedTools)
	}

	pub.card.Tools[0].Description = "Delete one issue."
	pub.publishSigned(t)
	in.add(t, pub.URL)
	in.run(t, exitNo, "check", pub.endpoint).wantText(t, "- | Return one issue.", "+ | Delete one issue.")

	// No answer is an error, which a script can tell from a refusal.
	in.with("CARDED_TOKEN=wrong").run(t, exitError, "check", pub.endpoint).wantText(t, "token")
	in.with("CARDED_URL="+pub.URL).run(t, exitError, "check", pub.endpoint)
}

func TestRevokeAndLift(t *testing.T) {
	t.Parallel()
	in, pub, server := serveOneServer(t)
	in.approve(t, server)
	in.run(t, exitError, "revoke", server.ID).wantText(t, "--reason")
	in.run(t, exitError, "revoke", "--reason", "no target")
	in.run(t, exitError, "lift", "rev_unknown", "--reason", "no such revocation")

	signer := pub.card.signer()
	for field, target := range map[string][]string{
		"endpoint":  {pub.endpoint},
		"origin":    {pub.URL, "--whole-origin"},
		"server_id": {server.Name},
		"digest":    {server.Digest.String()},
		"signer":    {"--signer-issuer", signer.Issuer, "--signer-repository", signer.Repository},
	} {
		t.Run(field, func(t *testing.T) {
			revoked := in.run(t, exitOK, append([]string{"revoke", "--json", "--reason", "leaks tickets"}, target...)...)
			revoked.wantFields(t, "id", field, "reason", "revoked_at")
			id := decode[trust.Revocation](t, revoked.Stdout).ID
			in.run(t, exitNo, "check", pub.endpoint).wantText(t, "deny", "leaks tickets")
			in.run(t, exitOK, "revocations").wantText(t, id)

			in.run(t, exitOK, "lift", id, "--reason", "cleared", "--json").wantFields(t, "id", field, "lifted_at")
			in.wantDecision(t, pub.endpoint, trust.Allow, trust.ReasonApproved)
			in.run(t, exitError, "lift", id, "--reason", "again").wantText(t, "already")
		})
	}
}
