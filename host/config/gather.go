package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/trust/hosts"
)

// anyHost reads what the file's own host does not, or a file whose host is not known.
var anyHost = func() *hosts.Host {
	var fields []string
	for _, h := range hosts.Known {
		fields = append(fields, h.URLFields...)
	}
	slices.Sort(fields)
	return &hosts.Host{Syntax: hosts.JSON, URLFields: slices.Compact(fields)}
}()

// gatherer finds the entries of one file.
type gatherer struct {
	*Document
	source *source
	// taken are the values that are accounted for.
	taken map[*Node]bool
	// host reads the entries that are being gathered. If mixed is set, only what has a URL or a command is one.
	host  *hosts.Host
	mixed bool
}

// gather fills a document's lists. It reads every host's roots in every file, since hosts
// read each other's files, and extensions keep their servers in their editor's.
func gather(d *Document, source *source) {
	g := gatherer{Document: d, source: source, taken: map[*Node]bool{}}
	if own := d.File.Host; own != nil {
		g.readRoots(own, own.Roots, own.MixedRoots)
	}
	for _, h := range hosts.Known {
		g.readRoots(anyHost, h.Roots, h.MixedRoots || d.File.Host != nil)
	}
	g.host = anyHost
	// A plugin's file has its servers with no root above them.
	if len(d.Entries)+len(d.BadRoots) == 0 && g.mayBeAllServers() {
		g.host = cmp.Or(d.File.Host, anyHost)
		for _, member := range d.Top.Members() {
			if path := []string{member.Key}; !holdsNoServers(member) && g.looksLikeServer(member, path) {
				d.Entries = append(d.Entries, g.take(member, nil, ""))
			}
		}
	}
	g.findStrays(d.Top, nil)
	slices.SortStableFunc(d.Entries, func(a, b Entry) int { return cmp.Compare(a.Node.place(), b.Node.place()) })
}

// mayBeAllServers is false of a host's general settings.
func (g gatherer) mayBeAllServers() bool {
	return g.File.Host == nil || strings.Contains(filepath.Base(g.File.Path), "mcp")
}

func (g gatherer) readRoots(h *hosts.Host, roots [][]string, mixed bool) {
	g.host, g.mixed = h, mixed
	for _, root := range roots {
		g.walk(g.Top, root, nil, "")
	}
}

// walk follows a root down to its servers.
func (g gatherer) walk(n *Node, root, path []string, project string) {
	for _, member := range n.Members() {
		switch {
		case g.taken[member]:
		case root[0] == hosts.AnyKey:
			g.walk(member, root[1:], append(path, member.Key), member.Key)
		case root[0] != member.Key || member.Kind == Null:
		case len(root) > 1:
			g.walk(member, root[1:], append(path, member.Key), project)
		case member.Kind == Object || member.Kind == Array && !slices.ContainsFunc(member.Children, isNameless):
			for _, server := range member.Children {
				if !g.taken[server] && (!g.mixed || hasCommand(server) || urlOf(server) != "") {
					if e := g.take(server, append(path, member.Key), project); !e.onlyTunes() {
						g.Entries = append(g.Entries, e)
					}
				}
			}
		case !g.mixed:
			g.BadRoots = append(g.BadRoots, g.take(member, path, project))
		}
	}
}

// nameOf returns a member's key, or what an item in a list is called, as in Continue's files.
func nameOf(n *Node) string {
	if n.KeyEnd > 0 {
		return n.Key
	}
	return cmp.Or(n.Get("name").Text, n.Get("uses").Text)
}

func isNameless(n *Node) bool { return nameOf(n) == "" }

func (g gatherer) take(n *Node, above []string, project string) Entry {
	g.taken[n] = true
	line := g.source.line(n)
	return Entry{Name: nameOf(n), Host: g.host, Path: slices.Concat(above, []string{nameOf(n)}), Project: project, Line: line, LineWidth: g.source.widths[line-1], Node: n}
}
