package trust

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

const (
	// MinExportName is the shortest name that Kiro accepts.
	MinExportName = 3
	// maxExportName leaves room for a suffix within the 64 characters that hosts allow.
	maxExportName = 48
)

var notInExportName = regexp.MustCompile(`[^a-z0-9]+`)

// PlainName turns text into a name that every host accepts.
func PlainName(text string) string {
	name := strings.Trim(notInExportName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	// The end of a reverse-DNS name says the most.
	return cmp.Or(strings.TrimLeft(name[max(len(name)-maxExportName, 0):], "-"), "server")
}

// MayBeDefaultName reports whether an export could have made a name from a namespace and a name.
func MayBeDefaultName(name string) bool {
	return strings.Contains(name, "-") && !notInExportName.MatchString(strings.ReplaceAll(name, "-", ""))
}

// CheckExportName says why an admin cannot choose a name, if that is so.
func CheckExportName(name string) error {
	if len(name) < MinExportName || name != PlainName(name) {
		return fmt.Errorf("a name has %d to %d lower-case letters and digits, with single hyphens between its words", MinExportName, maxExportName)
	}
	return nil
}

// ExportName returns what hosts' lists call a server: the name that an admin chose, or else
// one made from its name in the directory. It is empty unless the organisation approved the
// server. A catalog made from a snapshot gives the same, whichever other servers that has.
func (c *Catalog) ExportName(org string, s *Server) string {
	baseline := s.Baseline(org)
	switch {
	case baseline == nil:
		return ""
	case baseline.ExportName != "":
		return baseline.ExportName
	}
	name := registryName(baseline.Coverage.Name, s)
	if r := c.directories[org]; r != nil {
		name = r.uniqueName(org, name, s)
	}
	return PlainName(name)
}

// hasNamesake reports whether an approved server's default name depends on another server.
func (c *Catalog) hasNamesake(org string, s *Server) bool {
	r := c.directories[org]
	return r != nil && len(r.byName[registryName(s.Baseline(org).Coverage.Name, s)]) > 1
}
