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

// setUp combines a command's flags with the machine's settings and the enrolled device, and says
// what the settings overruled. Afterwards the flags' own client goes to the same registry.
func setUp(flags *remote.Flags, keys []string, monitor bool) (setup, error) {
	settings, err := local.MachineSettings()
	if err != nil {
		return setup{}, err
	}
	keys, ignored, err := flags.AsHost(settings, keys)
	if err != nil {
		return setup{}, err
	}
	if monitor && !settings.Monitors(monitor) {
		ignored = append(ignored, "CARDED_GUARD_MONITOR (--monitor)")
	}
	remote.SayIgnored(flags.Printer(), append(ignored, settings.Shield()...))
	registry := host.Config{URL: flags.URL, Token: flags.Token, Org: flags.Org, Keys: keys, DenyIfRefused: flags.AsDevice()}
	return setup{registry, settings, settings.Monitors(monitor)}, nil
}
