// Package config finds and reads the files in which MCP hosts keep their servers. It gives
// each entry with its place in the file's bytes, so that one can be judged, or changed
// while the rest of the file stays as it is. What it returns may hold secrets.
package config

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust/hosts"
)

// maxFileBytes leaves room for the history that Claude Code keeps in its file.
const maxFileBytes = 32 << 20

// Document is a file that was read.
type Document struct {
	File   File
	Syntax hosts.Syntax
	// Data is the file's bytes, with its byte order mark and line ends. For a file
	// in UTF-16 it is the text in UTF-8, and Recoded is set.
	Data    []byte
	Recoded bool
	Top     *Node
	Entries []Entry
	// BadRoots are the keys that should list servers by name, and hold something else.
	BadRoots []Entry
}

// Entry is a server in a file.
type Entry struct {
	Name string
	// Host reads it. It is never nil: where no host is known, it has no ID, and the URL fields of them all.
	Host *hosts.Host
	// Path is the keys from the top of the file to Node, the entry's own included.
	Path []string
	// Project is the folder that an entry in a user's file applies to.
	Project string
	Line    int
	Node    *Node
}

// Disabled reports whether the entry says that it is switched off.
func (e Entry) Disabled() bool {
	return e.Node.Get("disabled").IsBool("true") || e.Node.Get("enabled").IsBool("false")
}

// Read reads the file.
func (f File) Read() (*Document, error) {
	data, err := textfile.ReadBytes(f.Path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return f.Parse(data)
}

// Parse reads the file's bytes. Its errors never quote them.
func (f File) Parse(data []byte) (d *Document, err error) {
	h := f.reader()
	d = &Document{File: f, Syntax: h.Syntax, Data: data}
	if d.Recoded = bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}); d.Recoded {
		if d.Data, err = textfile.Decode(data); err != nil {
			return nil, err
		}
	}
	source := newSource(d.Data)
	parse := parseJSON
	if h.Syntax == hosts.TOML {
		parse = parseTOML
	}
	d.Top, err = parse(source.text)
	if err == nil && d.Top.Kind != Object {
		err = errors.New("it is not an object")
	}
	if err != nil {
		return nil, withLikelyCause(err, source.text)
	}
	source.place(d.Top)
	g := gatherer{d, h, source}
	for _, root := range h.Roots {
		g.walk(d.Top, root, nil, "")
	}
	if len(d.Entries)+len(d.BadRoots) == 0 && (f.Host == nil || strings.HasSuffix(f.Path, "mcp.json")) {
		g.readStrays()
	}
	return d, nil
}

// LineOf returns the line that an error of [File.Parse] is about, or zero.
func LineOf(err error) int {
	if placed, ok := errors.AsType[*syntaxError](err); ok {
		return placed.line
	}
	return 0
}

// reader returns the file's host or, for none, one that has the roots and URL fields of them all.
func (f File) reader() *hosts.Host {
	if f.Host != nil {
		return f.Host
	}
	every := &hosts.Host{Syntax: hosts.JSON}
	if strings.EqualFold(filepath.Ext(f.Path), ".toml") {
		every.Syntax = hosts.TOML
	}
	for _, h := range hosts.All {
		every.Roots, every.URLFields = append(every.Roots, h.Roots...), append(every.URLFields, h.URLFields...)
	}
	slices.SortFunc(every.Roots, slices.Compare)
	slices.Sort(every.URLFields)
	every.Roots, every.URLFields = slices.CompactFunc(every.Roots, slices.Equal), slices.Compact(every.URLFields)
	return every
}

// gatherer finds the entries of one file.
type gatherer struct {
	*Document
	host   *hosts.Host
	source *source
}

// walk follows a root down to its servers.
func (g gatherer) walk(n *Node, root, path []string, project string) {
	for _, member := range n.Members() {
		switch {
		case len(root) == 0:
			g.Entries = append(g.Entries, g.entry(member, path, project))
		case root[0] == hosts.AnyKey:
			g.walk(member, root[1:], append(path, member.Key), member.Key)
		case root[0] != member.Key || member.Kind == Null:
		case len(root) == 1 && member.Kind != Object && (member.Kind != Array || len(member.Children) > 0):
			g.BadRoots = append(g.BadRoots, g.entry(member, path, project))
		default:
			g.walk(member, root[1:], append(path, member.Key), project)
		}
	}
}

// readStrays finds servers with no root above them, as a plugin's file has them,
// or with another host's, such as Zed's or OpenCode's.
func (g gatherer) readStrays() {
	every := File{}.reader()
	fields := slices.Concat(every.URLFields, []string{"command"})
	if g.File.Host != nil {
		for _, root := range every.Roots {
			g.walk(g.Top, root, nil, "")
		}
	}
	g.walk(g.Top, []string{"context_servers"}, nil, "")
	for _, member := range g.Top.Get("mcp").Members() {
		if member.Get("command").Kind != Null || member.Get("url").Kind != Null {
			g.Entries = append(g.Entries, g.entry(member, []string{"mcp"}, ""))
		}
	}
	for _, member := range g.Top.Members() {
		if slices.ContainsFunc(fields, func(field string) bool { return member.Get(field).Kind == Text }) {
			g.Entries = append(g.Entries, g.entry(member, nil, ""))
		}
	}
}

func (g gatherer) entry(n *Node, above []string, project string) Entry {
	return Entry{Name: n.Key, Host: g.host, Path: slices.Concat(above, []string{n.Key}), Project: project, Line: g.source.line(n), Node: n}
}
