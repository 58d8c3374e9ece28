package audit_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/audit"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/host/wrap"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

const guardProgram = "/opt/carded"

func TestWrappedEntries(t *testing.T) {
	r := registrytest.Start(t)
	approveCommand(r, "npx files@1.0.0", trust.Terms{})
	registry := host.Config{URL: r.URL, Token: r.As(v1.Host, trust.DefaultOrg).Token}
	const (
		guard      = guardProgram + " guard"
		files      = `"CARDED_TARGET": "command:2", "CARDED_TARGET_1": "npx", "CARDED_TARGET_2": "files"`
		guarded    = "allow (guarded) approved pinned"
		monitoring = "review unpinned only_monitors"
		unreadable = "unknown (guarded) unreadable"
	)
	judge := func(settings local.Settings, line, env, want string) {
		t.Helper()
		settings.Program = guardProgram
		entries := audit.Parse(config.Named(".mcp.json"), []byte(`{"mcpServers": {"s": `+entry(t, line, `"env": {`+env+`}`)+`}}`))
		result, err := audit.Run(t.Context(), registry, entries, audit.Options{Settings: settings})
		check(t, err)
		if got := codes(result.Servers[0]); got != want {
			t.Errorf("%s with %s: got %q, want %q", line, env, got, want)
		}
	}
	for _, c := range []struct{ line, env, want string }{
		{guard, files, guarded},
		{guard, files + `, "CARDED_TARGET_3": "beyond the count"`, guarded},
		{guard + " -- npx other", files, "deny (guarded) unknown"},
		{"./carded guard", files, "deny unknown"},
		{guard, `"CARDED_TARGET": "command:3", "CARDED_TARGET_1": "npx", "CARDED_TARGET_2": "files"`, unreadable},
		{guard, `"CARDED_TARGET": "${KIND}"`, unreadable},
		{guard, files + `, "carded_target_2": "other"`, unreadable},
		{guard, `"CARDED_TARGET_2=other": "", ` + files, unreadable},
		{guard, `"CARDED_TARGET": "http:1", "CARDED_TARGET_1": "${URL}"`, "unknown (guarded) unresolved_variable"},
		{guard + " --monitor", files, monitoring},
		{guard + " --monitor=YES", files, monitoring},
		{guard + " --monitor=no", files, guarded},
		{guard, files + `, "carded_guard_monitor": true`, monitoring},
		{guard, files + `, "CARDED_GUARD_MONITOR": 1`, monitoring},
		{guard, files + `, "CARDED_GUARD_MONITOR": "${CARDED_GUARD_MONITOR}"`, monitoring},
	} {
		judge(local.Settings{}, c.line, c.env, c.want)
	}
	fixed := local.Settings{URL: r.URL, Org: trust.DefaultOrg, SetEnv: map[string]string{"PATH": "/usr/bin"}}
	judge(fixed, guard+" --monitor", files+`, "CARDED_URL": "https://other.example", "PATH": "./bin"`, guarded)
	judge(fixed, "carded guard", files+`, "PATH": "./bin"`, "review (guarded) env_not_approved pinned")
	judge(local.Settings{Monitor: new(true)}, guard, files, monitoring)
	t.Setenv("CARDED_GUARD_MONITOR", "1")
	judge(local.Settings{}, guard, files, monitoring)
}

func TestWrappingKeepsTheTargetsOfRealConfigurations(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(need.TestData(t, "configs"))))
	labels, err := os.ReadFile(filepath.Join(dir, "EXPECTED.jsonl"))
	check(t, err)
	r := registrytest.Start(t)
	registry := host.Config{URL: r.URL, Token: r.As(v1.Host, trust.DefaultOrg).Token}
	findings := func(f config.File) []audit.Finding {
		entries, err := audit.Read(f)
		check(t, err)
		result, err := audit.Run(t.Context(), registry, entries, audit.Options{Settings: local.Settings{Program: guardProgram}})
		check(t, err)
		return result.Servers
	}
	for line := range bytes.Lines(labels) {
		var label labelled
		check(t, json.Unmarshal(line, &label))
		f := config.Named(filepath.Join(dir, label.File))
		before := findings(f)
		wrap.Run(t.Context(), []config.File{f}, wrap.Options{Guard: wrap.Guard{Program: guardProgram}})
		for i, after := range findings(f) {
			if !after.Guarded || after.Target != before[i].Target || after.Outcome != before[i].Outcome {
				t.Errorf("%s: got %+v after wrapping %+v", label.File, after, before[i])
			}
		}
	}
}
