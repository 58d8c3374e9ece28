package offline

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/textfile"
)

// snapshot is what inspect --json prints: a report with every fact, so that diff
// can later compare a live server with it.
type snapshot struct {
	Format   string           `json:"format"`
	Servers  []snapshotServer `json:"servers"`
	Problems []card.Problem   `json:"problems"`
	// Partial means that something could not be read.
	Partial bool `json:"partial,omitzero"`
}

type snapshotServer struct {
	v1.Server
	Facts      card.Facts      `json:"facts"`
	Signatures card.Signatures `json:"signatures"`
}

const (
	snapshotFamily = "carded-inspect/"
	snapshotFormat = snapshotFamily + "1"
	// maxSnapshotBytes is the most that one crawl reads, after indenting.
	maxSnapshotBytes = 256 << 20
)

func snapshotOf(crawl crawler.Report, report v1.CrawlReport) snapshot {
	s := snapshot{Format: snapshotFormat, Problems: report.Problems, Partial: crawl.Partial || crawl.Unreachable}
	for i, server := range report.Servers {
		s.Servers = append(s.Servers, snapshotServer{server, crawl.Servers[i].Facts, crawl.Servers[i].Signatures})
	}
	return s
}

// readSnapshot returns the servers in a file saved from inspect, and reports false
// for any other source. A saved report that is damaged is an error: taken for a
// card, it would lose most of its facts.
func readSnapshot(path string) (servers []card.Surface, isSnapshot bool, err error) {
	var head struct {
		Format string `json:"format"`
	}
	text, err := textfile.Read(path, maxSnapshotBytes)
	if err != nil || json.Unmarshal(text, &head) != nil || !strings.HasPrefix(head.Format, snapshotFamily) {
		return nil, false, nil //nolint:nilerr // whoever reads it as a card or URL reports the error
	}
	if head.Format != snapshotFormat {
		return nil, true, fmt.Errorf("%s has the format %s, and this version reads %s", path, card.Quote(head.Format), snapshotFormat)
	}
	var s snapshot
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, true, fmt.Errorf("the saved report %s is damaged: %w", path, err)
	}
	servers, err = s.surfaces()
	return servers, true, err
}

func (s snapshot) surfaces() ([]card.Surface, error) {
	if s.Partial {
		return nil, errors.New("the saved report is of a source that could not be read whole")
	}
	servers := make([]card.Surface, len(s.Servers))
	for i, saved := range s.Servers {
		servers[i] = card.Surface{Name: saved.Name, Version: saved.Version, Facts: card.Union(saved.Facts), Signatures: saved.Signatures, Release: saved.Release}
		if servers[i].Digest() != saved.Digest {
			return nil, fmt.Errorf("the saved report on %s does not match its digest", card.Quote(saved.Name))
		}
	}
	return servers, nil
}
