package directory

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// The schema's limits, in characters.
const (
	maxDescription = 100
	maxVersion     = 255
)

// Entry is one version of a server in the directory.
type Entry struct {
	Name string
	// Server is as it is now, whichever version the entry is.
	Server *trust.Server
	// Version differs from those of the server's other entries.
	Version string
	// IsLatest is true of one entry of each server: the newest that is active, if any is.
	IsLatest               bool
	PublishedAt, UpdatedAt time.Time

	digest    card.Fingerprint
	endpoints []card.Endpoint
	headers   []card.Input
	launches  []trust.ExportedLaunch
}

// Entries returns one entry for each approved release of a server, the newest first, and
// at least one. The endpoints belong to the current version, which was approved at a time.
func Entries(export trust.Export, approvedAt time.Time) []Entry {
	s := export.Server
	current := Entry{Name: export.Name, Server: s, Version: VersionOf(s.Version), PublishedAt: approvedAt, digest: s.Digest}
	entries := make([]Entry, 0, len(export.Releases)+1)
	if len(export.Endpoints) > 0 || len(export.Releases) == 0 {
		entries = append(entries, current)
		entries[0].endpoints, entries[0].headers = export.Endpoints, export.Headers
	}
	for _, release := range export.Releases {
		if release.Server == s && len(export.Endpoints) > 0 {
			entries[0].launches = release.Launches
			continue
		}
		entry := current
		entry.Version, entry.PublishedAt, entry.digest, entry.launches = VersionOf(release.Label), release.ApprovedAt, release.Server.Digest, release.Launches
		if slices.ContainsFunc(entries, func(other Entry) bool { return other.Version == entry.Version }) {
			entry.Version += "+" + strconv.Itoa(release.Server.Number)
		}
		entries = append(entries, entry)
	}
	entries[max(slices.IndexFunc(entries, Entry.Active), 0)].IsLatest = true
	return entries
}

// Active reports whether the entry has anything that a host could connect to. One
// that has not is written as deleted, with no address in it.
func (e Entry) Active() bool {
	return slices.ContainsFunc(e.endpoints, func(endpoint card.Endpoint) bool { return RemoteType(endpoint) != "" }) ||
		slices.ContainsFunc(e.launches, func(l trust.ExportedLaunch) bool { return len(l.Manifests) > 0 })
}

// VersionOf returns a label, unless the format would refuse it.
func VersionOf(label string) string {
	if plain := strings.Trim(label, "0123456789.") == ""; label == "" || len(label) > maxVersion || !plain && card.IsVersionRange(label) {
		return "0.0.0"
	}
	return label
}

// description is never empty, since VS Code drops an entry without one.
func (e Entry) description() string {
	text := cmp.Or(strings.TrimSpace(e.Server.Description), strings.TrimSpace(e.Server.Name), e.Name)
	if strings.ContainsAny(text, "\t\n\r") {
		text = strings.Join(strings.Fields(text), " ")
	}
	text = card.Printable(text)
	if len(text) <= maxDescription || utf8.RuneCountInString(text) <= maxDescription {
		return text
	}
	return string([]rune(text)[:maxDescription-1]) + "…"
}

// RemoteType returns an endpoint's type in server.json, or "" if it has none.
func RemoteType(endpoint card.Endpoint) string {
	switch endpoint.Transport {
	case card.TransportStreamable, card.TransportHTTP:
		return card.TransportStreamable
	case card.TransportSSE:
		return card.TransportSSE
	}
	return ""
}
