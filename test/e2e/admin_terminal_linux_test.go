package e2e

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/pty"
	"github.com/carded-mcp/carded/trust"
)

// answer runs a command at a pseudo-terminal on which the lines have been typed.
func (c cli) answer(t *testing.T, lines []string, status int, args ...string) output {
	t.Helper()
	terminal := pty.WithInput(t, strings.Join(lines, "\n")+"\n\x04") // the input ends, so that one question too many fails at once

	ctx, cancel := step(t)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := c.Command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%q ended with %v, want %d:\n%s%s", args, err, status, &stdout, &stderr)
	}
	return output{Stdout: stdout.String(), Stderr: stderr.String(), Status: status}
}

func TestAdminWalksTheQueue(t *testing.T) {
	t.Parallel()
	in := serve(t)
	var sites []*publisher
	for range 5 {
		site := newPublisher(t)
		site.offer(t, in.cli, "read", escapes)
		sites = append(sites, site)
	}
	in.run(t, exitNo, "check", exampleEndpoint)

	walked := in.answer(t, []string{
		"d", "not for work",
		"", "f", "a", "",
		"r", "", "r", "too broad",
		"b", "an impostor",
		"s",
		"q",
	}, exitOK, "review")
	walked.wantText(t, "Facts", marker, "Of 6 items: 1 approved, 1 rejected, 1 blocked, 1 dismissed.")
	walked.wantInert(t)
	in.wantDecision(t, sites[0].endpoint, trust.Allow, trust.ReasonApproved)
	in.wantDecision(t, sites[1].endpoint, trust.Review, trust.ReasonRejected)
	in.wantDecision(t, sites[2].endpoint, trust.Deny, trust.ReasonRevoked)
	in.wantDecision(t, sites[3].endpoint, trust.Review, trust.ReasonNotApproved)

	in.answer(t, []string{"y", "n"}, exitNo, "approve", sites[3].endpoint, sites[4].endpoint).wantText(t, "all tools", "1 of 2 servers")
	in.wantDecision(t, sites[3].endpoint, trust.Allow, trust.ReasonApproved)
	in.wantDecision(t, sites[4].endpoint, trust.Review, trust.ReasonNotApproved)
}
