package present

import (
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
)

// release prints what an index says of the release that a server lists.
func release(p *terminal.Printer, s v1.Server) {
	r := s.Release
	if r == nil {
		return
	}
	Row(p, "Commit", strings.TrimSpace(s.Signature.Commit+" "+s.Signature.Ref))
	if !r.PublishedAt.IsZero() {
		Row(p, "Published", terminal.Timestamp(r.PublishedAt)+", "+age(time.Since(r.PublishedAt))+" ago")
	}
	if r.Deprecated != "" {
		Row(p, "Status", "deprecated: "+r.Deprecated)
	}
	for i, file := range r.Content {
		p.Linef("%s%s", labelled(onlyFirst(i, "Content")), strings.TrimSpace(file.Digest+" "+file.Name)) // never broken, like a digest
	}
	filledRow(p, "Programs", strings.Join(r.Programs, ", "))
	if len(r.Scripts) == 0 {
		Row(p, "Scripts", "no install script")
	}
	Row(p, "Scripts", r.DescribeScripts()...)
	filledRow(p, "Depends", strings.Join(r.DescribeDependencies(), ", "))
}

func onlyFirst(i int, label string) string {
	if i > 0 {
		return ""
	}
	return label
}

func age(d time.Duration) string {
	const day = 24 * time.Hour
	if d < 2*day {
		return plural.Count(int(max(d, 0)/time.Hour), "hour")
	}
	return plural.Count(int(d/day), "day")
}
