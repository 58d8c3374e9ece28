package advisories

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ossf/osv-schema/bindings/go/osvschema"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/launch"
)

// addReleases adds what one entry of a record names. It returns the first thing that it had to leave out.
func addReleases(to *advisory.Affected, pkg launch.Package, entry *osvschema.Affected) (first error) {
	versions := entry.GetVersions()
	if pkg.Version != "" && len(versions)+len(entry.GetRanges()) == 0 {
		versions = []string{pkg.Version}
	}
	for _, version := range versions {
		if release := (launch.Package{ID: pkg.ID, Version: strings.TrimSpace(version)}); release.Pinned() {
			to.Versions = append(to.Versions, release.Version)
		} else if len(entry.GetRanges()) == 0 { // beside a range they are only its spelling out, with whatever an index holds
			first = cmp.Or(first, fmt.Errorf("%s is no exact version of %s", card.Quote(version), pkg.Name()))
		}
	}
	for _, r := range entry.GetRanges() {
		if r.GetType() != osvschema.Range_GIT {
			spans, err := spansOf(pkg, r.GetEvents())
			to.Spans, first = append(to.Spans, spans...), cmp.Or(first, err)
		}
	}
	return first
}

// event is one end of a span. Its version is empty for the start of all versions.
type event struct {
	version string
	// opens is for introduced, and closed for last_affected.
	opens, closed bool
}

func eventOf(e *osvschema.Event) event {
	switch introduced := e.GetIntroduced(); {
	case slices.Contains([]string{"0", "0.0.0", "0.0.0-0"}, introduced):
		return event{opens: true}
	case introduced != "":
		return event{version: introduced, opens: true}
	case e.GetLastAffected() != "":
		return event{version: e.GetLastAffected(), closed: true}
	}
	return event{version: cmp.Or(e.GetFixed(), e.GetLimit())}
}

// spansOf follows OSV's rule for a range: sort its events, and walk them.
func spansOf(pkg launch.Package, given []*osvschema.Event) (spans []advisory.Span, err error) {
	var events []event
	for _, raw := range given {
		e := eventOf(raw)
		if raw.GetLimit() == "*" || e == (event{}) { // an empty "fixed" says that nothing is fixed
			continue
		}
		if _, ordered := (launch.Package{ID: pkg.ID, Version: e.version}).CompareVersion(e.version); !ordered && e != (event{opens: true}) {
			return nil, fmt.Errorf("a range of %s has %s, which is no version", pkg.Name(), card.Quote(e.version))
		}
		events = append(events, e)
	}
	if !slices.ContainsFunc(events, func(e event) bool { return e.opens }) {
		return nil, fmt.Errorf("a range of %s has no introduced", pkg.Name())
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.compare(pkg, b) })
	open := false
	for _, e := range events {
		if e.opens && !open {
			spans = append(spans, advisory.Span{From: e.version})
		} else if !e.opens && open {
			spans[len(spans)-1].To, spans[len(spans)-1].Closed = e.version, e.closed
		}
		open = e.opens
	}
	return spans, nil
}

// compare puts last_affected after any other event of the same version.
func (e event) compare(pkg launch.Package, other event) int {
	if e.version == "" || other.version == "" {
		return len(e.version) - len(other.version)
	}
	order, _ := launch.Package{ID: pkg.ID, Version: e.version}.CompareVersion(other.version)
	switch {
	case order != 0 || e.closed == other.closed:
		return order
	case e.closed:
		return 1
	}
	return -1
}
