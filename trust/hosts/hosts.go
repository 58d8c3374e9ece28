// Package hosts describes the programs that connect to MCP servers: where each
// keeps its configuration, how it spells a server, and what allowlist it obeys.
// It does no I/O.
package hosts

import (
	"github.com/carded-mcp/carded/card"
)

// Host is one such program.
type Host struct {
	ID, Name string
	Syntax   Syntax
	// UserFiles and ProjectFiles hold its servers. The first of each that applies
	// is where a new server goes. Paths have forward slashes.
	UserFiles    []File
	ProjectFiles []string
	// AboveRepository means that it looks for ProjectFiles in every folder above the project.
	AboveRepository bool
	// SystemFiles hold servers for every user of a machine.
	SystemFiles []SystemFile
	// NameList is the file in which an administrator lists the names that servers must have.
	NameList *SystemFile
	// Roots lead from the top of a file to its servers, by name. [AnyKey] stands
	// for every key, and a new server goes under the first root.
	Roots [][]string
	// MixedRoots means that the roots hold other settings too, beside servers.
	MixedRoots bool
	// MergesEntries means that entries of one name in several of its files make one server, key by key.
	MergesEntries bool
	// Off is how an entry is switched off. It is zero for a host that is not known to obey any key.
	Off Switch
	// URLFields are the fields of a server that can hold its address.
	URLFields []string
	// FirstURLWins means that the host is known to use only the first of its
	// URLFields that is set. Otherwise it may use any.
	FirstURLWins bool
	// Transports says how a server is written, for each transport that the host speaks.
	Transports map[string]Spelling
	// Export is nil for a host that reads no list which could be written for it.
	Export *Export
}

// Switch is a key of an entry, and the boolean that it holds.
type Switch struct{ Key, Value string }

// AnyKey stands for every key in one of a host's Roots.
const AnyKey = "*"

// Syntax is the language of a configuration file.
type Syntax string

// The syntaxes. JSON includes comments and trailing commas.
const (
	JSON Syntax = "json"
	TOML Syntax = "toml"
	YAML Syntax = "yaml"
)

// File is a configuration file of a user.
type File struct {
	// Dir is [Home], [AppData], [XDGConfig], or else the name of a variable that holds a folder.
	Dir string
	// Path may have a * within a name. It is empty if the variable names the file itself.
	Path string
}

// SystemFile is a file that a machine's administrator writes.
type SystemFile struct {
	Dir  SystemDir
	Name string
	// Variable, if it is set, names a file that the host reads instead.
	Variable string
}

// SystemDir is a folder on each system. That on Windows starts with the name of a variable.
type SystemDir struct{ Linux, MacOS, Windows string }

// The folders that every user has.
const (
	Home = "~"
	// AppData is ~/Library/Application Support on macOS, %APPDATA% on Windows, and
	// elsewhere $XDG_CONFIG_HOME or ~/.config.
	AppData = "<app data>"
	// XDGConfig is $XDG_CONFIG_HOME or ~/.config on every system.
	XDGConfig = "<config>"
)

func (f File) String() string {
	if f.Dir == Home || f.Dir == AppData || f.Dir == XDGConfig {
		return f.Dir + "/" + f.Path
	}
	return "$" + f.Dir + "/" + f.Path
}

// Spelling is how a host is told of a server with one transport.
type Spelling struct {
	// Type is the value of the field "type", if the host wants one.
	Type string
	// Fields each get the URL.
	Fields []string
}

// transportOf takes plain HTTP, which is what home-made cards say, as Streamable HTTP.
func transportOf(endpoint card.Endpoint) string {
	if endpoint.Transport == card.TransportHTTP || endpoint.Transport == "" {
		return card.TransportStreamable
	}
	return endpoint.Transport
}
