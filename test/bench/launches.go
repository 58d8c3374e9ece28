package main

import (
	"context"
	"fmt"
	"net/url"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
)

const localServers = 200

// measureLaunches compares decisions on commands with those on URLs. No two commands are alike.
func (b *bench) measureLaunches(ctx context.Context) error {
	for i := range localServers {
		command := []string{"npx", "-y", fmt.Sprintf("@example/server-%d@1.2.3", i), "--root", "{folder}"}
		server, err := b.operator.AddLocalServer(ctx, v1.LocalServerRequest{Command: command})
		if err != nil {
			return err
		}
		if _, err := b.operator.Approve(ctx, v1.ApprovalRequest{Reviewed: v1.Reviewed{ServerID: server.ID, Digest: server.Digest}}); err != nil {
			return err
		}
	}
	commands := func(version string) load {
		l := load{url: b.URL, token: b.hostToken}
		for i := range requestCount {
			launcher := []string{"npx -y", "npx", "cmd /c npx -y", "pnpm dlx"}[i/localServers%4]
			line := fmt.Sprintf("%s @example/server-%d@%s --root /home/user%d/docs", launcher, i%localServers, version, i)
			l.requests = append(l.requests, apiclient.OrgPath(org, "/decision?command="+url.QueryEscape(line)))
		}
		return l
	}
	return b.measureLoads(ctx, []namedLoad{
		{"Decision on a URL", b.decisions(b.replica)},
		{"Decision on a command", commands("1.2.3")},
		{"Decision on a command to pin", commands("latest")},
	})
}
