package hosts

import (
	"errors"
	"maps"
	"slices"

	"github.com/carded-mcp/carded/trust"
)

// definitionsOf is [commandsOf] for a list from which the host starts each server.
func definitionsOf(l trust.ExportedLaunch) []candidate {
	if l.NeedsMore {
		l.NoCommand = errors.New("the host would start it from its command alone, and lose its variables or its transport")
	}
	return commandsOf(l)
}

func (w *writer) entries() map[string]configEntry {
	entries := map[string]configEntry{}
	w.eachEntry(definitionsOf, func(it item, entry configEntry) { entries[it.Name] = entry })
	return entries
}

// noServer keeps Gemini's allowlist from being empty, which permits everything.
// It is excluded too, or a user could give a server that name.
const noServer = "carded-allows-no-server"

// writeGemini defines each server that it allows, because Gemini's allowlist holds
// only names, and a system definition overrides a user's of the same name.
func writeGemini(w *writer) ([]byte, error) {
	var settings struct {
		MCP struct {
			Allowed  []string `json:"allowed"`
			Excluded []string `json:"excluded,omitempty"`
		} `json:"mcp"`
		Servers map[string]configEntry `json:"mcpServers"`
	}
	settings.Servers = w.entries()
	settings.MCP.Allowed = slices.Sorted(maps.Keys(settings.Servers))
	if len(settings.Servers) == 0 {
		settings.MCP.Allowed, settings.MCP.Excluded = []string{noServer}, []string{noServer}
	}
	return encode(JSON, settings)
}

// writeBob writes a configuration, since Bob has no allowlist.
func writeBob(w *writer) ([]byte, error) {
	return encode(JSON, map[string]map[string]configEntry{serversKey: w.entries()})
}
