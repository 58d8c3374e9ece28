package hosts

import (
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/internal/cli/remote"
)

// setup is how a command reaches the registry from this machine, and what holds there.
type setup struct {
	registry host.Config
	settings local.Settings
	monitor  bool
}

// setUp combines a command's flags with the machine's settings.
func setUp(flags *remote.Flags, keys []string, monitor bool) (setup, error) {
	settings, err := local.ReadSettings(local.SettingsFile())
	return setup{host.Config{URL: flags.URL, Token: flags.Token, Org: flags.Org, Keys: keys}, settings, monitor}, err
}
