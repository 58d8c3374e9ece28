package local_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/carded-mcp/carded/host/local"
)

func TestReadSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "machine.json")
	if settings, err := local.ReadSettings(path); err != nil || !settings.Drops("NODE_EXTRA_CA_CERTS", nil) {
		t.Errorf("with no file: %+v, %v", settings, err)
	}
	for text, valid := range map[string]bool{
		`{"keep_env": ["node_extra_ca_certs"]}`: true,
		`{"keepenv": ["NODE_EXTRA_CA_CERTS"]}`:  false,
		`{"keep_env": ["NODE_EXTRA_CA_CERTS"]`:  false,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := local.ReadSettings(path)
		if (err == nil) != valid || settings.Drops("NODE_EXTRA_CA_CERTS", nil) == valid || !settings.Drops("NODE_OPTIONS", nil) {
			t.Errorf("%s: %+v, %v", text, settings, err)
		}
	}
}
