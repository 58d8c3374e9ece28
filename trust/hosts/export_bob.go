package hosts

import (
	"errors"

	"github.com/carded-mcp/carded/trust"
)

// definitionsOf is [commandsOf] for a list from which the host starts each server.
func definitionsOf(l trust.ExportedLaunch) []candidate {
	if l.NeedsMore {
		l.NoCommand = errors.New("the host would start it from its command alone, and lose its variables or its transport")
	}
	return commandsOf(l)
}

// writeBob writes a configuration, since Bob has no allowlist.
func writeBob(w *writer) ([]byte, error) {
	entries := map[string]configEntry{}
	w.each(definitionsOf, func(it item) error {
		entry, err := w.host.entry(it.Entry)
		if w.guarded != nil {
			entry, err = w.host.entry(it.Guarded(w.host, w.guarded.Programs[0]))
		}
		if err == nil {
			entries[it.Name] = entry
		}
		return err
	})
	if w.guarded != nil {
		w.note("IBM Bob has no allowlist, so it cannot make the guard compulsory. These entries are wrapped, and a user can change them or add others.")
	}
	return encode(JSON, map[string]map[string]configEntry{serversKey: entries})
}
