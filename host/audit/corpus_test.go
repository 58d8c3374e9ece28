package audit_test

import (
	"io/fs"
	"path/filepath"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/audit"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestRealConfigurations(t *testing.T) {
	var entries []audit.Entry
	check(t, filepath.WalkDir(need.TestData(t, "configs"), func(path string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && (filepath.Ext(path) == ".json" || filepath.Ext(path) == ".toml") {
			entries = append(entries, audit.Named(path).Read()...)
		}
		return err
	}))
	// Without Submit, since the registry would crawl the real addresses in these files.
	r := registrytest.Start(t)
	result, err := audit.Run(t.Context(), host.Config{URL: r.URL, Token: r.As(v1.Host, trust.DefaultOrg).Token}, entries, audit.Options{})
	check(t, err)
	if len(result.Servers) < 80 {
		t.Fatalf("found only %d entries", len(result.Servers))
	}
	for _, f := range result.Servers {
		t.Log(codes(f), f.Target, f.Name, f.File)
		if f.Outcome != audit.Deny && f.Outcome != audit.Unknown || launch.HasSecret(launch.Command{"show", f.Target}) {
			t.Errorf("with nothing approved, got %+v", f)
		}
	}
}
