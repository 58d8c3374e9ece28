package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

func TestRealSitesEndAsServersOrNamedProblems(t *testing.T) {
	t.Parallel()
	sites := corpus(t, "sites")
	kinds := map[string]string{} // empty for a site that is ambiguous
	for line := range strings.Lines(string(readFile(t, sites, "EXPECTED.jsonl"))) {
		label := decode[struct {
			Slug string `json:"slug"`
			Kind string `json:"kind"`
		}](t, line)
		kinds[label.Slug] = label.Kind
	}

	in := serveForCorpus(t)
	var servers, withServers int
	for _, root := range foldersWith(t, sites, ".well-known", 43) {
		// Each site stays up, so that no later one gets its port and its origin.
		name, s := filepath.Base(root), corpusSite(t)
		t.Run(name, func(t *testing.T) {
			noError(t, s.PutDir(root))
			report := in.add(t, s.URL)
			if len(report.Servers)+len(report.Problems) == 0 {
				t.Error("got neither a server nor a problem")
			}
			if kind := kinds[name]; kind != "" && (kind == "server") != (len(report.Servers) > 0) {
				t.Errorf("found %d servers on a site labelled %s; problems: %v", len(report.Servers), kind, report.Problems)
			}
			for _, problem := range report.Problems {
				if problem.Code == "" || problem.Message == "" {
					t.Errorf("the problem %+v lacks a code or a message", problem)
				}
			}
			for _, server := range report.Servers {
				if server.Decision != trust.Review {
					t.Errorf("%s is %s before any approval, want review", server.Name, server.Decision)
				}
			}
			servers += len(report.Servers)
			withServers += min(len(report.Servers), 1)
		})
	}

	if listed := runJSON[v1.ServerList](t, in.cli, exitOK, "list").Servers; len(listed) != servers {
		t.Errorf("the registry lists %d servers, and its crawls reported %d", len(listed), servers)
	}
	t.Logf("%d servers on %d sites", servers, withServers)
}
