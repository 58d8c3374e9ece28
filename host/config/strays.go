package config

import (
	"regexp"
	"slices"
	"strings"
)

// findStrays reports what looks like a server and was not read as one.
func (g gatherer) findStrays(n *Node, path []string) {
	if g.taken[n] || holdsNoServers(n) {
		return
	}
	if g.looksLikeServer(n, path) {
		stray := g.take(n, nil, "")
		stray.Path = slices.DeleteFunc(slices.Clone(path), func(key string) bool { return key == "" })
		g.Strays = append(g.Strays, stray)
		if n != g.Top {
			return
		}
	}
	for _, child := range n.Children {
		g.findStrays(child, append(path, child.Key))
	}
}

// otherSettings are the keys under which hosts keep commands and addresses that are no
// servers: hooks, tasks, language servers, models, caches, and lists of what is allowed.
var otherSettings = regexp.MustCompile(`^(hooks|statusLine|fileSuggestion|tasks|launch|lsp|dap|formatter|format_on_save|languages|terminal|agent_servers|` +
	`providers?|model_providers|language_models|models|docs|otel|telemetry|marketplaces|extraKnownMarketplaces|strictKnownMarketplaces|` +
	`inputs|history|mcpOAuth|cached[A-Z]\w*|\w+Cache|(chat\.mcp\.)?(allowed|denied)(Mcp)?Servers|amp\.(mcpP|p)ermissions)$`)

// holdsNoServers is true of other settings, unless a key within them says otherwise.
func holdsNoServers(n *Node) bool {
	return otherSettings.MatchString(n.Key) && !hasServersKey(n)
}

func hasServersKey(n *Node) bool {
	return slices.ContainsFunc(n.Children, func(child *Node) bool {
		return child.Key == "mcpServers" || child.Key == "mcp_servers" || hasServersKey(child)
	})
}

var (
	mentionsMCP  = regexp.MustCompile(`(?i)mcp|model.?context.?protocol|context.?servers`)
	mcpURL       = regexp.MustCompile(`(?i)://mcp[.-]|/(mcp|sse)/?($|\?)`)
	mcpTransport = regexp.MustCompile(`(?i)^(stdio|sse|streamable.?http)$`)
)

// looksLikeServer wants a command or a URL. General settings are full of those, so
// there it wants a further sign. In path, an item of a list has an empty key.
func (g gatherer) looksLikeServer(n *Node, path []string) bool {
	keys := slices.DeleteFunc(slices.Clone(path), func(key string) bool { return strings.ContainsAny(key, `/\`) }) // less folders
	if n.Kind == Text {
		return n.Text != "" && slices.Equal(keys, []string{"mcp", "serverCommand"}) // Gemini starts it
	}
	url := urlOf(n)
	switch {
	case url == "" && !hasCommand(n):
		return false
	case slices.ContainsFunc(keys, mentionsMCP.MatchString), mcpURL.MatchString(url),
		mcpTransport.MatchString(n.Get("type").Text), mcpTransport.MatchString(n.Get("transport").Text),
		slices.ContainsFunc(wordsOf(n), mentionsMCP.MatchString):
		return true
	case isExtensionSetting(keys):
		return false
	case g.mayBeAllServers():
		return n.Get("uri").Kind == Null || hasCommand(n)
	}
	return n.Get("args").Kind == Array || n.Get("type").Text == "http" ||
		slices.ContainsFunc(keys, func(key string) bool { return strings.HasSuffix(strings.ToLower(key), "servers") })
}

// isExtensionSetting is true within a setting such as "json.schemas" in VS Code's files.
func isExtensionSetting(keys []string) bool {
	first := slices.Index(keys, "settings") + 1
	return first < len(keys) && strings.ContainsAny(keys[first], ".[")
}

func hasCommand(n *Node) bool {
	command := n.Get("command")
	return command.Kind == Text && command.Text != "" || command.Kind == Array || command.Get("path").Kind == Text || n.Get("cmd").Text != ""
}

var urlKey = regexp.MustCompile(`(?i)^((server|http|sse|mcp)_?)?url$|^(uri|endpoint)$`)

func urlOf(n *Node) string {
	for _, member := range n.Members() {
		if member.Kind == Text && member.Text != "" && urlKey.MatchString(member.Key) {
			return member.Text
		}
	}
	return ""
}

// wordsOf returns the words of a command that has arguments. A command alone may be an editor's.
func wordsOf(n *Node) (words []string) {
	for _, word := range slices.Concat(n.Get("command").Children, n.Get("args").Children) {
		words = append(words, word.Text, n.Get("command").Text)
	}
	return words
}
