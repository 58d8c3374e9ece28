package hosts

import (
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
)

// rule is an entry in the lists of Claude Code, Copilot and VS Code. It has one
// field, and never serverName, which is a label that the user chooses.
type rule struct {
	URL     string   `json:"serverUrl,omitempty"`
	Command []string `json:"serverCommand,omitempty"`
}

type managedSettings struct {
	// ManagedOnly is [ManagedOnlyKey].
	ManagedOnly bool `json:"allowManagedMcpServersOnly,omitzero"`
	// Allowed permits everything if it is nil, and nothing if it is empty.
	Allowed []rule `json:"allowedMcpServers,omitzero"`
	Denied  []rule `json:"deniedMcpServers"`
}

func writeClaudeCode(w *writer) ([]byte, error) {
	return encode(JSON, managedSettings{!w.Monitor, w.allowRules(), w.denyRules()})
}

func writeCopilot(w *writer) ([]byte, error) {
	return encode(JSON, managedSettings{false, w.allowRules(), w.denyRules()})
}

func (w *writer) allowRules() []rule {
	var urls []string
	var commands []launch.Command
	switch {
	case w.Monitor:
		w.summary = "The policy only monitors, so the list blocks nothing but revoked addresses."
		return nil
	case w.guarded != nil:
		w.summary = "The list allows only the guard, started as " + strings.Join(w.guarded.Programs, " or ") + "."
		for _, program := range w.guarded.Programs {
			commands = append(commands, GuardArgv(program))
		}
	default:
		w.eachEntry(commandsOf, func(it item, _ configEntry) {
			if it.Command != nil {
				commands = append(commands, it.Command)
			} else {
				urls = append(urls, spellings(it.Endpoint.URL)...)
			}
		})
	}
	rules := urlRules(urls)
	slices.SortFunc(commands, slices.Compare)
	for _, argv := range slices.CompactFunc(commands, slices.Equal) {
		rules = append(rules, rule{Command: argv})
	}
	return rules
}

// denyRules covers each revoked address under both schemes and with any query, as
// a revocation does. It makes no wildcard of a template, which could deny
// addresses that were never revoked.
func (w *writer) denyRules() []rule {
	var revoked, urls []string
	for _, r := range w.Revoked {
		revoked = append(append(revoked, r.Addresses...), r.Endpoint, r.Origin)
	}
	slices.Sort(revoked)
	for _, written := range slices.Compact(revoked) {
		if written == "" {
			continue
		}
		withoutQuery, _, _ := strings.Cut(written, "?")
		url, err := literalURL(withoutQuery)
		if err != nil {
			w.leftOut = append(w.leftOut, Omission{Locator: written, Reason: "it is revoked and not allowed, but the deny list could name it only by a wildcard"})
			continue
		}
		_, location, _ := strings.Cut(url, "://")
		for _, spelling := range slices.Concat(spellings("https://"+location), spellings("http://"+location)) {
			urls = append(urls, spelling, spelling+"?*")
		}
	}
	return urlRules(urls)
}

func urlRules(urls []string) []rule {
	slices.Sort(urls)
	rules := make([]rule, 0, len(urls))
	for _, url := range slices.Compact(urls) {
		rules = append(rules, rule{URL: url})
	}
	return rules
}
