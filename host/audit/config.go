package audit

import (
	"fmt"
	"path/filepath"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/trust/hosts"
)

// Entry is one entry of a configuration, or a whole file that cannot be read.
// Its exported fields hold no secret.
type Entry struct {
	Name string `json:"name"`
	// Host is the id of the host that reads the file, if that is known.
	Host string `json:"host,omitempty"`
	File string `json:"file"`
	Line int    `json:"line,omitzero"`
	// Project is the folder that an entry in a user's file applies to.
	Project  string `json:"project,omitempty"`
	Disabled bool   `json:"disabled,omitzero"`

	// targets are all that the host might connect to. There is at least one.
	targets []target
	env     environment
}

// Read returns the servers in a file.
func Read(f config.File) []Entry {
	document, err := f.Read()
	return entriesOf(f, document, err)
}

// Parse returns the servers in a file's text. Whatever cannot be understood is
// returned as a server that is never allowed.
func Parse(f config.File, data []byte) []Entry {
	document, err := f.Parse(data)
	return entriesOf(f, document, err)
}

func entriesOf(f config.File, document *config.Document, err error) (entries []Entry) {
	if err != nil {
		return []Entry{newEntry(f, filepath.Base(f.Path), config.LineOf(err), unclear(fmt.Sprintf("The file cannot be read: %v.", err)))}
	}
	for _, found := range document.Entries {
		entries = append(entries, entryOf(f, found))
	}
	for _, root := range document.BadRoots {
		entries = append(entries, newEntry(f, root.Name, root.Line, unclear("It does not list servers by name.")))
	}
	return entries
}

func newEntry(f config.File, name string, line int, targets ...target) Entry {
	e := Entry{Name: name, File: f.Path, Line: line, targets: targets}
	if f.Host != nil {
		e.Host = f.Host.ID
	}
	return e
}

func entryOf(f config.File, found config.Entry) Entry {
	plain := found.Plain()
	e := newEntry(f, found.Name, found.Line, targetsOf(plain, found.Host)...)
	e.Project, e.Disabled = found.Project, found.Disabled()
	env, ok := environmentOf(plain)
	if !ok {
		e.targets = append(e.targets, unclear("Its env does not list variables by name."))
	}
	e.env = env
	return e
}

// targetsOf ignores the entry's type. Hosts differ on what that decides, so an entry
// with both a URL and a command must be allowed as both.
func targetsOf(entry *config.Node, h *hosts.Host) []target {
	var targets []target
	for _, field := range h.URLFields {
		switch url := entry.Get(field); {
		case url.Kind != config.Text && url.Kind != config.Null:
			targets = append(targets, unclear("Its "+field+" is not a string."))
		case url.Text != "" && (len(targets) == 0 || !h.FirstURLWins):
			targets = append(targets, target{url: url.Text})
		}
	}
	if command := entry.Get("command"); command.Kind != config.Null && (command.Kind != config.Text || command.Text != "") {
		if args, ok := stringsOf(entry.Get("args")); ok && command.Kind == config.Text {
			targets = append(targets, commandTarget(command.Text, args))
		} else {
			targets = append(targets, unclear("Its command is not a string, or its args are not a list of strings."))
		}
	}
	if len(targets) == 0 {
		return []target{unclear("It has no URL or command that the host reads.")}
	}
	return targets
}

func stringsOf(list *config.Node) (words []string, ok bool) {
	for _, item := range list.Children {
		if item.Kind != config.Text {
			return nil, false
		}
		words = append(words, item.Text)
	}
	return words, list.Kind == config.Array || list.Kind == config.Null
}
