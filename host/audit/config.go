package audit

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust/hosts"
)

// maxFileBytes leaves room for the history that Claude Code keeps in its file.
const maxFileBytes = 32 << 20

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

// Read returns the servers in the file.
func (f File) Read() []Entry {
	data, err := textfile.Read(f.Path, maxFileBytes)
	if err != nil {
		return f.unreadable(err)
	}
	return f.Parse(data)
}

// Parse returns the servers in the file's text. Whatever cannot be understood is
// returned as a server that is never allowed.
func (f File) Parse(data []byte) []Entry {
	data = normalize(data)
	h := f.reader()
	parse := parseJSON
	if h.Syntax == hosts.TOML {
		parse = parseTOML
	}
	top, err := parse(data)
	if err == nil && top.kind != object {
		err = errors.New("it is not an object")
	}
	if err != nil {
		return f.unreadable(withLikelyCause(err, data))
	}
	c := config{file: f, host: h, lines: linesOf(data)}
	for _, root := range h.Roots {
		c.walk(top, root, "")
	}
	if len(c.entries) == 0 && (f.Host == nil || strings.HasSuffix(f.Path, "mcp.json")) {
		c.readStrays(top)
	}
	return c.entries
}

// normalize ends every line, the last too, with a line feed, so that a comment ends
// where a host ends it. Bytes of a legacy encoding become U+FFFD, as they do there.
func normalize(data []byte) []byte {
	data = bytes.ReplaceAll(bytes.ToValidUTF8(data, []byte("\uFFFD")), []byte("\r\n"), []byte("\n"))
	return append(bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), '\n')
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

func (f File) entry(name string, line int, targets ...target) Entry {
	s := Entry{Name: name, File: f.Path, Line: line, targets: targets}
	if f.Host != nil {
		s.Host = f.Host.ID
	}
	return s
}

func (f File) unreadable(err error) []Entry {
	var line int
	if placed, ok := errors.AsType[*syntaxError](err); ok {
		line = placed.line
	}
	return []Entry{f.entry(filepath.Base(f.Path), line, unclear(fmt.Sprintf("The file cannot be read: %v.", err)))}
}

// config gathers the servers of one file.
type config struct {
	file    File
	host    *hosts.Host
	lines   lines
	entries []Entry
}

// walk follows a root down to its servers.
func (c *config) walk(n *node, root []string, project string) {
	for _, member := range n.members() {
		switch {
		case len(root) == 0:
			c.add(member, project)
		case root[0] == hosts.AnyKey:
			c.walk(member, root[1:], member.key)
		case root[0] != member.key || member.kind == null:
		case len(root) == 1 && member.kind != object && (member.kind != array || len(member.children) > 0):
			c.entries = append(c.entries, c.file.entry(member.key, c.lines.at(member.offset), unclear("It does not list servers by name.")))
		default:
			c.walk(member, root[1:], project)
		}
	}
}

// readStrays finds servers with no root above them, as a plugin's file has them,
// or with another host's, such as Zed's or OpenCode's.
func (c *config) readStrays(top *node) {
	every := File{}.reader()
	fields := slices.Concat(every.URLFields, []string{"command"})
	if c.file.Host != nil {
		for _, root := range every.Roots {
			c.walk(top, root, "")
		}
	}
	c.walk(top, []string{"context_servers"}, "")
	isGiven := func(n *node) bool { return n.kind != null }
	for _, member := range top.get("mcp").members() {
		if isGiven(member.get("command")) || isGiven(member.get("url")) {
			fromOpenCode(member)
			c.add(member, "")
		}
	}
	for _, member := range top.members() {
		if slices.ContainsFunc(fields, func(field string) bool { return member.get(field).kind == text }) {
			c.add(member, "")
		}
	}
}

func (c *config) add(entry *node, project string) {
	s := c.file.entry(entry.key, c.lines.at(entry.offset), c.targets(entry)...)
	s.Project, s.Disabled = project, entry.get("disabled").isBool("true") || entry.get("enabled").isBool("false")
	env, ok := environmentOf(entry)
	if !ok {
		s.targets = append(s.targets, unclear("Its env does not list variables by name."))
	}
	s.env = env
	c.entries = append(c.entries, s)
}

// targets ignores the entry's type. Hosts differ on what that decides, so an entry
// with both a URL and a command must be allowed as both.
func (c *config) targets(entry *node) []target {
	var targets []target
	for _, field := range c.host.URLFields {
		switch url := entry.get(field); {
		case url.kind != text && url.kind != null:
			targets = append(targets, unclear("Its "+field+" is not a string."))
		case url.text != "" && (len(targets) == 0 || !c.host.FirstURLWins):
			targets = append(targets, target{url: url.text})
		}
	}
	if command := entry.get("command"); command.kind != null && (command.kind != text || command.text != "") {
		if args, ok := stringsOf(entry.get("args")); ok && command.kind == text {
			targets = append(targets, commandTarget(command.text, args))
		} else {
			targets = append(targets, unclear("Its command is not a string, or its args are not a list of strings."))
		}
	}
	if len(targets) == 0 {
		return []target{unclear("It has no URL or command that the host reads.")}
	}
	return targets
}

func stringsOf(list *node) (words []string, ok bool) {
	for _, item := range list.children {
		if item.kind != text {
			return nil, false
		}
		words = append(words, item.text)
	}
	return words, list.kind == array || list.kind == null
}
