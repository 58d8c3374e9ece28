package audit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/trust"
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
	// path, lineWidth and named place it for SARIF. named means that a person named its file.
	path      []string
	lineWidth int
	named     bool
	// namedBy is its host, if that can block an entry for its name.
	namedBy *hosts.Host
}

// Read returns the servers in a file. It fails only on a file that a person named, and that
// has something like a server under an unknown key. In a file that was found, that is an entry.
func Read(f config.File) ([]Entry, error) {
	document, err := f.Read()
	if err != nil || f.Scope != "" || len(document.Strays) == 0 {
		return entriesOf(f, document, err), nil
	}
	var places []string
	for _, stray := range document.Strays[:min(len(document.Strays), maxStraysNamed)] {
		places = append(places, fmt.Sprintf("%s (line %d)", keyOf(stray), stray.Line))
	}
	return nil, fmt.Errorf("%s has what looks like a server where no known host keeps one, so it cannot be judged: %s", f.Path, strings.Join(places, ", "))
}

const maxStraysNamed = 10

func keyOf(stray config.Entry) string {
	if len(stray.Path) == 0 {
		return "the top level"
	}
	return "the key " + card.Quote(strings.Join(stray.Path, "."))
}

// Parse returns the servers in a file's text. Whatever cannot be understood is
// returned as a server that is never allowed.
func Parse(f config.File, data []byte) []Entry {
	document, err := f.Parse(data)
	return entriesOf(f, document, err)
}

func entriesOf(f config.File, document *config.Document, err error) (entries []Entry) {
	if err != nil {
		return []Entry{newEntry(f, config.Entry{Name: filepath.Base(f.Path), Line: config.LineOf(err)}, unclear(fmt.Sprintf("The file cannot be read: %v.", err)))}
	}
	for _, found := range document.Entries {
		entries = append(entries, entryOf(f, found))
	}
	for _, root := range document.BadRoots {
		entries = append(entries, newEntry(f, root, unclear("It does not list servers by name.")))
	}
	for _, stray := range document.Strays {
		stray.Name = cmp.Or(stray.Name, strings.Join(stray.Path, "."), filepath.Base(f.Path))
		message := fmt.Sprintf("It looks like a server, but no known host keeps one at %s.", keyOf(stray))
		entries = append(entries, newEntry(f, stray, target{doubt: trust.Reason{Code: ReasonUnknownKey, Message: message}}))
	}
	return entries
}

func newEntry(f config.File, at config.Entry, targets ...target) Entry {
	e := Entry{Name: at.Name, File: f.Path, Line: at.Line, targets: targets, path: at.Path, lineWidth: at.LineWidth, named: f.Scope == ""}
	if f.Host != nil {
		e.Host = f.Host.ID
	}
	return e
}

func entryOf(f config.File, found config.Entry) Entry {
	plain := found.Plain()
	e := newEntry(f, found, targetsOf(plain, found.Host)...)
	e.Project, e.Disabled = found.Project, found.Disabled()
	env, ok := environmentOf(plain)
	if !ok {
		e.targets = append(e.targets, unclear("Its env does not list variables by name."))
	}
	e.env, e.namedBy = env, namingHost(f, found)
	return e
}

// namingHost returns an entry's host if that has a list of names. In a file of no known
// host, a root that only such a host has tells it.
func namingHost(f config.File, found config.Entry) *hosts.Host {
	h := found.Host
	if f.Host == nil {
		root := found.Path[:len(found.Path)-1]
		readers := slices.DeleteFunc(slices.Clone(hosts.Known), func(h *hosts.Host) bool {
			return !slices.ContainsFunc(h.Roots, func(r []string) bool { return slices.Equal(r, root) })
		})
		if len(readers) == 1 {
			h = readers[0]
		}
	}
	if h.NameList == nil {
		return nil
	}
	return h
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
