package trust

import (
	"time"

	"github.com/carded-mcp/carded/card"
)

// Baseline is the approval of a server that is in force, held against the server's
// current version.
type Baseline struct {
	Ruling
	Coverage Coverage `json:"grant"`
	// Changes lead from the approved version to the current one.
	Changes card.Changes `json:"changes,omitempty"`
	// MoreChanges counts those that Changes leaves out.
	MoreChanges int `json:"more_changes,omitzero"`
	// GrownAt is when the server first outgrew this approval, if it ever did.
	GrownAt time.Time `json:"grown_at,omitzero"`
	// ExportName is what an admin chose to call the server in hosts' lists, if anything.
	ExportName string `json:"export_name,omitempty"`
	// Sequence is the time, in milliseconds, of the organisation's last ruling on the server.
	Sequence int64 `json:"-"`
}

// IsCurrent reports whether the approved version and the server's are alike in
// every respect that a diff could show.
func (b *Baseline) IsCurrent(s *Server) bool {
	return b.Digest == s.Digest && b.Coverage.Signatures.Equal(s.Signatures)
}

// makeLiteral leaves the approval what one from before placeholders allowed. That of a
// package allowed no command, and that of a command no package. Hosts keep asking for
// each of its variables as a secret.
func (c *Coverage) makeLiteral() {
	c.Literal = true
	for i, l := range c.Launches {
		if l.Command == l.Key {
			c.Launches[i].Manifest = nil
			continue
		}
		c.Launches[i] = card.Launch{Key: l.Key, Manifest: l.Manifest}
		if l.Manifest != nil {
			for j, variable := range l.Manifest.EnvironmentVariables {
				l.Manifest.EnvironmentVariables[j].IsSecret = variable.IsSecret || variable.Value == ""
			}
		}
	}
}

// lacksLaunches is true of an approval that was stored before they were kept.
func (c *Coverage) lacksLaunches() bool {
	return c.Launches == nil && len(c.Packages)+len(c.Commands) > 0
}
