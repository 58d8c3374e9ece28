package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/policy"
)

// truths hold for the server in TestVariables.
var truths = []string{
	`server.name == "issues" && server.version == "1.2.0" && server.origin == "https://mcp.acme.example"`,
	`server.auth == ["oauth2"] && server.scopes == ["issues:read"] && server.packages == [] && size(server.commands) == 0`,
	`server.endpoints.all(e, e.url == "https://mcp.acme.example/mcp" && e.host == "mcp." + e.domain && e.transport == "streamable-http" && e.confirmed)`,
	`server.tools_known && server.tools.map(t, t.name) == ["purge", "search"] && server.tools[1].sources == ["signed", "observed"]`,
	`server.tools.filter(t, t.annotations.readOnlyHint && !t.annotations.destructiveHint).map(t, t.name) == ["search"]`,
	`server.tools.exists_one(t, t.annotations.destructiveHint && t.annotations.openWorldHint && !t.annotations.idempotentHint)`,
	`signer.status == "valid" && signer.issuer.contains("github") && signer.repository == "https://github.com/acme/issues" && signer.key == ""`,
	`signer.subject.endsWith("@" + signer.ref) && signer.workflow.endsWith(".yml") && signer.repository_id == "42" && int(signer.owner_id) > 5`,
	`server.name.upperAscii().lowerAscii().matches("^[a-z]{1,64}$") && server.version.split(".")[0] in ["1", "2"]`,
	`(size(server.tools) + size(server.scopes)) * 2 % 4 - 1 >= 1 ? string(-size(server.tools) / 2) != "" : has(server.name)`,
}

func TestVariables(t *testing.T) {
	t.Parallel()
	s := sample{live: readOnlyTool + `,{"name":"purge"}`, signature: signedIn("acme/issues", "refs/tags/v1")}
	for _, expression := range truths {
		if got := s.decide(parse(t, denying("!("+expression+")", expression))); got != "deny rule" {
			t.Errorf("%s: got %q", expression, got)
		}
	}
}

func TestRules(t *testing.T) {
	t.Parallel()
	const allow, undecided = "allow approved", "review rule_undecided tools_unknown"
	hidden, writers := sample{tools: hiddenTools}, denying(`server.tools.exists(t, !t.annotations.readOnlyHint)`)
	for name, tt := range map[string]struct {
		policy string
		server sample
		want   string
	}{
		"review":                {"rules: [review: true, deny: false]", sample{}, "review rule"},
		"deny outweighs review": {"rules: [review: true, deny: true]", sample{}, "deny rule"},
		"error":                 {denying(`server.scopes[3] == "x"`), sample{}, "deny rule_failed"},
		"error in a review":     {"rules: [review: int(server.name) > 1]", sample{}, "deny rule_failed"},
		"long name":             {writers, sample{tools: `"` + strings.Repeat("x", 5000) + `"`}, "deny rule_failed"},

		"unknown tools":           {writers, hidden, undecided},
		"half a list":             {writers, sample{tools: readOnlyTool + "," + hiddenTools}, undecided},
		"counted":                 {denying(`size(server.tools) > 5`), hidden, undecided},
		"tested for":              {denying(`has(server.tools)`), hidden, undecided},
		"filtered":                {denying(`server.tools.filter(t, true).map(t, t.name) != []`), hidden, undecided},
		"inside a loop":           {denying(`server.scopes.exists_one(s, server.tools.exists(t, t.name == s))`), hidden, undecided},
		"through a choice":        {denying(`size((server.name == "" ? server : server).tools) > 0`), hidden, undecided},
		"under another name":      {denying(`server.scopes.map(s, server).exists(s, size(s.tools) > 0)`), hidden, undecided},
		"tools are not read":      {denying(`server.name == "other"`), hidden, allow + " tools_unknown"},
		"tools do not matter":     {denying(`size(server.tools) > 5 || server.name == "issues"`), hidden, "deny rule"},
		"only where known":        {denying(`server.tools_known && size(server.tools) > 5`), hidden, allow + " tools_unknown"},
		"the live server has all": {writers, sample{tools: hiddenTools, live: readOnlyTool}, allow},

		"card only names a tool": {writers, sample{tools: `"search"`, live: readOnlyTool}, allow},
		"server drops the hint":  {writers, sample{live: `{"name":"search"}`}, "deny rule"},
		"card denies the hint":   {writers, sample{tools: `{"name":"search","annotations":{"readOnlyHint":false}}`, live: readOnlyTool}, "deny rule"},
		"hint is no boolean":     {writers, sample{tools: `{"name":"search","annotations":{"readOnlyHint":"true"}}`}, "deny rule"},
	} {
		if got := tt.server.decide(parse(t, tt.policy)); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

// Each of these could take hours or gigabytes within CEL's own cost limit.
func TestUnboundedExpressionsAreRefused(t *testing.T) {
	t.Parallel()
	doubling := func(start, step string) string { return start + strings.Repeat(".map(a, "+step+")", 5) + ".size() > 0" }
	for expression, want := range map[string]string{
		doubling("[1]", "{a: a}"):                                    "may not build maps",
		doubling("[1]", "[a, a]"):                                    "may hold only",
		doubling("['x']", "a + a"):                                   "one side of +",
		doubling("server.tools.map(t, t.sources)", "a + a"):          "one side of +",
		doubling("['x']", "a.replace('', a)"):                        "may not call `replace`",
		doubling("['x']", "server.scopes.join(a)"):                   "may not call `join`",
		"server.tools.all(t, server.tools == server.tools)":          "cannot be compared",
		"server.tools.all(t, t in server.tools)":                     "can be `in` a list",
		"dyn(server.tools) == 1":                                     "may not call `dyn`",
		"server.name.matches(server.version)":                        "must be written out",
		"server.name.matches('a{1,999}')":                            "too large",
		strings.Repeat("server.tools.all(t, true) && ", 17) + "true": "at most 16 loops",
	} {
		if _, err := policy.Parse([]byte(denying(expression))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}

func withManyTools() trust.Subject {
	server := new(trust.Server)
	server.ToolsKnown = true
	for i := range 10_000 {
		server.Tools = append(server.Tools, card.ToolSummary{Name: fmt.Sprintf("get_the_thing_%05d", i), Sources: card.Observed, ReadOnly: true})
	}
	return trust.Subject{Server: server}
}

const honest = `server.tools.exists(t, t.name.startsWith("delete_") || !t.annotations.readOnlyHint || t.name.lowerAscii().matches("^(drop|remove|write|update)_"))`

// costly are policies that would not end without the limit.
var costly = map[string]string{
	"nested loops":   denying(`server.tools.exists(a, server.tools.exists(b, server.tools.exists(c, a.name == "")))`),
	"constant loops": denying(`server.tools.exists_one(a, server.tools.exists_one(b, server.tools.exists_one(c, false)))`),
	"many constants": denying(`server.tools.exists(a, server.tools.exists(b, ` + strings.Repeat("false||", 280) + `false))`),
	"short pattern":  denying(`server.tools.exists(t, "` + strings.Repeat("a", 1900) + `".matches("[a-z]{1,450}x"))`),
	"many rules":     denying(slices.Repeat([]string{honest}, 200)...),
}

func TestCostLimit(t *testing.T) {
	t.Parallel()
	subject := withManyTools()
	if findings := parse(t, denying(honest, honest, honest, honest, honest)).Rules.Evaluate(subject); len(findings) > 0 {
		t.Errorf("honest rules gave %v", findings)
	}
	for name, text := range costly {
		findings := parse(t, text).Rules.Evaluate(subject)
		if len(findings) != 1 || findings[0].Verdict != trust.Deny || !strings.Contains(findings[0].Message, "cost limit") {
			t.Errorf("%s: got %v", name, findings)
		}
	}
}

func BenchmarkRules(b *testing.B) {
	subject := withManyTools()
	run := func(name, text string) {
		b.Run(name, func(b *testing.B) {
			rules := parse(b, text).Rules
			b.ReportAllocs()
			for b.Loop() {
				rules.Evaluate(subject)
			}
		})
	}
	run("honest", denying(honest))
	for name, text := range costly {
		run(name, text)
	}
}
