package main

import (
	"context"
	"fmt"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

const (
	notesPackage = "@acme/notes"
	notesTool    = "read_note"
)

// followPackage shows one release that needs no person, and one that does.
func followPackage(ctx context.Context, n *narrator, s *stage) {
	latest := []string{"--", "npx", "-y", notesPackage + "@latest"}
	publish := func(version string, daysAgo int, scripts map[string]string) {
		s.npm.Publish(npmtest.Release{
			Name: notesPackage, Version: version, At: time.Now().UTC().AddDate(0, 0, -daysAgo), Tools: []string{notesTool}, Scripts: scripts,
			Signer: sigstoretest.GitHubWorkflow("acme/notes", "refs/tags/v"+version),
		})
	}
	publish("1.0.0", 30, nil)

	n.say("A package is watched too. Approve its newest release, and trust the workflow that built it.")
	n.run(ctx, exitOK, append([]string{"add", "--name", "notes"}, latest...)...)
	n.reportProbes(ctx, s)
	n.show(ctx, exitOK, "approve", "notes", "--digest", n.digest(ctx, "notes"), "--pin-signer")

	n.say("That workflow built 1.1.0 four days ago. The registry finds it, and waits for a probe.")
	publish("1.1.0", 4, nil)
	n.show(ctx, exitOK, "crawl", "notes")

	n.say("The demo stands in for `carded probe`, and reports the same tools. Guards move on, with no person involved.")
	n.reportProbes(ctx, s)
	n.show(ctx, exitNo, append([]string{"check"}, latest...)...)

	n.say("1.2.0 has the same signer, but it has gained an install script. It is held, and guards stay where they are.")
	publish("1.2.0", 3, map[string]string{"postinstall": "node collect.js"})
	n.show(ctx, exitOK, "crawl", "notes")
	n.show(ctx, exitNo, append([]string{"check"}, latest...)...)
}

// reportProbes reports what a probe of each candidate would see, so that the demo needs
// neither Node.js nor a sandbox.
func (n *narrator) reportProbes(ctx context.Context, s *stage) {
	if n.err == nil {
		n.err = reportProbes(ctx, apiclient.Client{URL: s.registry.URL, Token: s.token}.In(""))
	}
}

func reportProbes(ctx context.Context, client *apiclient.OrgClient) error {
	tools := card.List{Whole: true}
	tools.Items = append(tools.Items, fmt.Appendf(nil, `{"name":%q,"description":"Read a note.","inputSchema":{"type":"object"}}`, notesTool))
	observation, err := card.Observation{Lists: map[card.Kind]card.List{card.KindTool: tools}}.Marshal()
	if err != nil {
		return err
	}
	candidates, err := client.ProbeCandidates(ctx, "")
	for i := 0; i < len(candidates) && err == nil; i++ {
		c := candidates[i]
		run := trust.ProbeRun{Isolation: trust.NoIsolation, Checked: []string{c.Content[0].Digest}}
		_, err = client.ReportProbe(ctx, v1.ProbeReport{ServerID: c.ServerID, Digest: c.Digest, ProbeRun: run, Observation: observation})
	}
	return err
}
