package policy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card/advisory"
)

var (
	tagged   = signedIn("acme/issues", "refs/tags/v1.2.0")
	branch   = signedIn("acme/issues", "refs/heads/main")
	stranger = signedIn("evil/issues", "refs/tags/v1.2.0")
)

type outcome struct {
	server sample
	want   string
}

// outcomes are by the name of a file, or the heading above an example in the manual.
var outcomes = map[string][]outcome{
	"github-organisation.yaml": {
		{sample{signature: tagged, unapproved: true}, "allow approved"},
		{sample{signature: branch}, "allow approved"},
		{sample{signature: branch, unapproved: true}, "review not_approved"},
		{sample{signature: tagged, unapproved: true, live: `{"name":"purge"}`}, "review not_approved"},
		{sample{signature: stranger}, "deny signer_required"},
		{sample{}, "deny signer_required"},
	},
	"read-only.yaml": {
		{sample{}, "allow approved"},
		{sample{unapproved: true}, "review not_approved"},
		{sample{tools: readOnlyTool + `,"archive"`}, "deny rule"},
		{sample{live: `{"name":"search"}`}, "deny rule"},
		{sample{tools: `{"name":"deleteIssue","annotations":{"readOnlyHint":true}}`}, "deny rule"},
		{sample{tools: `{"name":"issues.delete","annotations":{"readOnlyHint":true}}`}, "deny rule"},
		{sample{tools: `{"name":"list_updates","annotations":{"readOnlyHint":true}}`}, "allow approved"},
		{sample{scope: "issues:write"}, "deny scope_forbidden"},
		{sample{tools: hiddenTools}, "review rule_undecided rule_undecided tools_unknown"},
	},
	"Policy": {
		{sample{signature: tagged, unapproved: true}, "allow approved"},
		{sample{}, "deny signer_required"},
		{sample{signature: tagged, transport: "sse"}, "deny transport_forbidden"},
		{sample{signature: tagged, scope: "admin:org"}, "deny scope_forbidden"},
		{sample{signature: tagged, tools: `"delete_issue"`}, "deny rule"},
		{sample{signature: tagged, age: 73 * time.Hour}, "review stale"},
	},
	"Signers": {
		{sample{signature: branch}, "allow approved"},
		{sample{signature: stranger}, "deny signer_required"},
	},
	"Rules": {
		{sample{}, "allow approved"},
		{sample{url: "https://elsewhere.example/mcp"}, "deny rule"},
		{sample{tools: `"purge"`}, "review rule"},
		{sample{tools: `"purge"`, signature: tagged}, "allow approved"},
	},
	"Unknown tools": {
		{sample{tools: hiddenTools}, "allow approved tools_unknown"},
		{sample{tools: `"run_shell"`}, "deny rule"},
	},
	"Advisories": {
		{sample{flaw: advisory.Moderate}, "allow approved"},
		{sample{flaw: advisory.High}, "review rule"},
		{sample{flaw: advisory.Critical}, "deny advisory"},
	},
	"Monitor mode": {
		{sample{}, "allow approved"},
		{sample{transport: "sse"}, "allow monitored transport_forbidden"},
	},
}

func TestExamples(t *testing.T) {
	t.Parallel()
	examples := map[string]string{}
	for _, path := range must(filepath.Glob("../../deploy/policies/*.yaml")) {
		examples[filepath.Base(path)] = string(must(os.ReadFile(path)))
	}
	manual := strings.ReplaceAll(string(must(os.ReadFile("../../docs/admins/policy.md"))), "\r\n", "\n")
	heading := ""
	for _, match := range regexp.MustCompile("(?ms)^#+ ([^\n]+)|^```(\\w*)\n(.*?)^```").FindAllStringSubmatch(manual, -1) {
		if match[1] != "" {
			heading = match[1]
		} else if match[2] == "yaml" {
			examples[heading] += match[3]
		}
	}
	if len(examples) != len(outcomes) {
		t.Errorf("there are %d examples, and outcomes for %d", len(examples), len(outcomes))
	}
	for name, all := range outcomes {
		t.Run(name, func(t *testing.T) {
			p := parse(t, examples[name])
			for i, o := range all {
				if got := o.server.decide(p); got != o.want {
					t.Errorf("server %d: got %q, want %q", i, got, o.want)
				}
			}
		})
	}
}
