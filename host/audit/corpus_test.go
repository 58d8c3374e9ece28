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
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// labelled is a line of EXPECTED.jsonl.
type labelled struct {
	File    string `json:"file"`
	Servers []struct {
		Name string `json:"name"`
	} `json:"servers"`
}

func TestRealConfigurations(t *testing.T) {
	dir := need.TestData(t, "configs")
	labels, err := os.ReadFile(filepath.Join(dir, "EXPECTED.jsonl"))
	check(t, err)
	r := registrytest.Start(t)
	registry := host.Config{URL: r.URL, Token: r.As(v1.Host, trust.DefaultOrg).Token}
	for line := range bytes.Lines(labels) {
		var want labelled
		check(t, json.Unmarshal(line, &want))
		entries, err := audit.Read(config.Named(filepath.Join(dir, want.File)))
		check(t, err)
		result, err := audit.Run(t.Context(), registry, entries, audit.Options{})
		check(t, err)
		if len(result.Servers) != len(want.Servers) {
			t.Errorf("%s: got %d servers, want %d", want.File, len(result.Servers), len(want.Servers))
			continue
		}
		for i, f := range result.Servers {
			t.Log(codes(f), f.Target, want.File)
			// Nothing is approved, but each entry can be read and named.
			if f.Name != want.Servers[i].Name || f.Target == "" || f.Outcome != audit.Deny && f.Reasons[0].Code != audit.ReasonUnresolved {
				t.Errorf("%s: got %+v for %s", want.File, f, want.Servers[i].Name)
			}
		}
	}
}
