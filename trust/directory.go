package trust

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// directory is the servers that one organisation has approved, or once had, under
// the names by which exports list them.
type directory struct {
	members []member // by position
	// filters has one for each member, and lets a search pass over most of them
	// without reading them.
	filters []trigrams
	byName  multimap[string, *Server]
}

type member struct {
	name   string
	server *Server
}

// enrol adds a server to, or removes it from, the directories that it belongs in.
func (c *Catalog) enrol(s *Server, present bool) {
	for _, baseline := range s.Baselines {
		c.directory(baseline.Org).set(s, baseline.Coverage.Name, present)
	}
	for _, rejection := range s.Rejections {
		if rejection.Withdrawn {
			c.directory(rejection.Org).set(s, s.Name, present)
		}
	}
}

func (c *Catalog) directory(org string) *directory {
	if c.directories == nil {
		c.directories = map[string]*directory{}
	}
	if c.directories[org] == nil {
		c.directories[org] = new(directory)
	}
	return c.directories[org]
}

func (r *directory) search(position int64) (int, bool) {
	return slices.BinarySearchFunc(r.members, position, func(m member, p int64) int { return cmp.Compare(m.server.Position, p) })
}

// set keeps a server's place when it is removed. A server is removed only so that its
// next state can be added, and never leaves a directory.
func (r *directory) set(s *Server, approvedName string, present bool) {
	i, found := r.search(s.Position)
	if !present {
		r.byName.set(r.members[i].name, s, false)
		return
	}
	if !found {
		r.members, r.filters = slices.Insert(r.members, i, member{}), slices.Insert(r.filters, i, trigrams{})
	}
	name := registryName(approvedName, s)
	r.members[i], r.filters[i] = member{name, s}, trigramsOf(strings.ToLower(name+suffixOf(s)))
	r.byName.set(name, s, true)
}

const maxRegistryName = 180

var (
	validRegistryName = regexp.MustCompile(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`)
	// reservedName would pass for a namesake with its suffix, or for a step in a path.
	reservedName      = regexp.MustCompile(`(^|/)\.+(/|$)|--.{8}$`)
	notInRegistryName = regexp.MustCompile(`[^a-z0-9.]+`)
)

// registryName gives a name the form namespace/name. It starts from the name that
// was approved, so that a server cannot take another's by renaming itself.
func registryName(name string, s *Server) string {
	if len(name) <= maxRegistryName && validRegistryName.MatchString(name) && !reservedName.MatchString(name) {
		return name
	}
	slug := func(text, fallback string) string {
		text = notInRegistryName.ReplaceAllString(strings.ToLower(text), "-")
		return cmp.Or(strings.Trim(text[:min(len(text), maxRegistryName/2)], "-."), fallback)
	}
	origin, _ := card.ParseAddress(s.Origin) // a server without an origin is local
	labels := strings.Split(strings.TrimPrefix(origin.Host, "www."), ".")
	if !origin.IsMachine() {
		slices.Reverse(labels)
	}
	return slug(strings.Join(labels, "."), "local") + "/" + slug(name, "server")
}

// suffixLength is how much of its id sets a server apart from a namesake.
const suffixLength = 8

func suffixOf(s *Server) string { return "--" + s.ID[max(len(s.ID)-suffixLength, 0):] }

// uniqueName leaves a name to the oldest approved server that has it, or to the signed-in
// one that supersedes that server.
func (r *directory) uniqueName(org, name string, s *Server) string {
	namesakes := r.byName[name]
	if len(namesakes) < 2 {
		return name
	}
	holder := firstClaim(org, namesakes)
	heirs := slices.DeleteFunc(slices.Clone(namesakes), func(heir *Server) bool { return heir.Baseline(org) == nil || !heir.Supersedes(holder.State) })
	if len(heirs) > 0 {
		holder = firstClaim(org, heirs)
	}
	if holder.ID != s.ID {
		return name + suffixOf(s)
	}
	return name
}

// firstClaim returns the oldest of the approved servers or, if none is, of them all.
func firstClaim(org string, servers []*Server) *Server {
	first := servers[0]
	for _, s := range servers[1:] {
		mine, theirs := s.Baseline(org) != nil, first.Baseline(org) != nil
		if mine && !theirs || mine == theirs && s.Position < first.Position {
			first = s
		}
	}
	return first
}

// Directory yields the servers after a position that an organisation has approved,
// or once had, each with a name of the form namespace/name that no other has.
// It yields only those whose names hold the query, in any letter case.
func (c *Catalog) Directory(org string, after int64, query string) iter.Seq2[string, *Server] {
	return func(yield func(string, *Server) bool) {
		r := c.directories[org]
		if r == nil {
			return
		}
		query := strings.ToLower(query)
		wanted := trigramsOf(query)
		start, _ := r.search(after + 1)
		for i, filter := range r.filters[start:] {
			if filter.hold(wanted) {
				m := r.members[start+i]
				if name := r.uniqueName(org, m.name, m.server); card.ContainsFold(name, query) && !yield(name, m.server) {
					return
				}
			}
		}
	}
}

// Named returns the server that has a name in an organisation's directory, or nil.
func (c *Catalog) Named(org, name string) *Server {
	r := c.directories[org]
	if r == nil {
		return nil
	}
	for _, stem := range [...]string{name, name[:max(len(name)-len("--")-suffixLength, 0)]} {
		for _, s := range r.byName[stem] {
			if r.uniqueName(org, stem, s) == name {
				return s
			}
		}
	}
	return nil
}

// trigrams is a Bloom filter of the three-byte runs in a text.
type trigrams struct{ low, high uint64 }

func trigramsOf(text string) (t trigrams) {
	for i := 0; i+3 <= len(text); i++ {
		bit := (uint32(text[i])<<16 | uint32(text[i+1])<<8 | uint32(text[i+2])) * 0x9e3779b1 >> 25
		// A shift past the end of its word gives zero.
		t.low, t.high = t.low|1<<bit, t.high|1<<(bit-64)
	}
	return t
}

func (t trigrams) hold(part trigrams) bool { return part.low&^t.low|part.high&^t.high == 0 }
