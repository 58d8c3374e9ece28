// Package directory writes what an organisation allows in the form of the MCP
// Registry API v0.1.
//
// It appends JSON by hand, because hosts page through whole directories and the
// entries are made anew for each request, so that none can be out of date.
package directory

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/trust"
)

// Schema is the one date that every version of VS Code accepts.
const Schema = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"

// The schema's limits, in characters.
const (
	maxDescription = 100
	maxVersion     = 255
)

// Entry is one server of the directory.
type Entry struct {
	trust.Export
	PublishedAt, UpdatedAt time.Time
}

// Active reports whether the entry has anything that a host could connect to. One
// that has not is written as deleted, with no address in it.
func (e Entry) Active() bool {
	for _, endpoint := range e.Endpoints {
		if RemoteType(endpoint) != "" {
			return true
		}
	}
	for _, purl := range e.Packages {
		if _, ok := PackageOf(purl); ok {
			return true
		}
	}
	return false
}

var versionRange = regexp.MustCompile(`(?i)^latest$|^[\^~<>=]|[\s*|]|\.x\b`)

// Version returns the server's label, unless the format would refuse it.
func (e Entry) Version() string {
	label := e.Server.Version
	if plain := strings.Trim(label, "0123456789.") == ""; label == "" || len(label) > maxVersion || !plain && versionRange.MatchString(label) {
		return "0.0.0"
	}
	return label
}

// Description is never empty, since VS Code drops an entry without one.
func (e Entry) Description() string {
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

// Package is a package as server.json names it.
type Package struct{ RegistryType, Identifier, Version string }

// PackageOf converts a package URL. It fails for one that server.json cannot name
// exactly, since a host would then install something else.
func PackageOf(text string) (Package, bool) {
	purl, err := packageurl.FromString(text)
	if err != nil || len(purl.Qualifiers) > 0 || purl.Subpath != "" || versionRange.MatchString(purl.Version) && purl.Version != "latest" {
		return Package{}, false
	}
	pkg := Package{purl.Type, strings.TrimPrefix(purl.Namespace+"/"+purl.Name, "/"), purl.Version}
	if pkg.Version == "latest" {
		pkg.Version = "" // the format forbids the word, and means the same by none
	}
	switch purl.Type {
	case packageurl.TypeNPM, packageurl.TypePyPi, packageurl.TypeNuget:
		return pkg, true
	case packageurl.TypeDocker:
		// An image's tag or digest is part of its identifier.
		separator := ":"
		if strings.HasPrefix(purl.Version, "sha256:") {
			separator = "@"
		}
		return Package{RegistryType: "oci", Identifier: pkg.Identifier + separator + cmp.Or(purl.Version, "latest")}, true
	}
	return Package{}, false
}

// Append appends the entry as an item of the API: its server.json and its status.
func (e Entry) Append(out []byte) []byte {
	out = jsonout.String(out, `{"server":{"$schema":"`+Schema+`","name":`, e.Name)
	out = jsonout.String(out, `,"description":`, e.Description())
	out = jsonout.String(out, `,"version":`, e.Version())
	out = e.appendPackages(e.appendRemotes(out))
	status := "deleted"
	if e.Active() {
		status = "active"
	}
	out = jsonout.String(out, `},"_meta":{"io.modelcontextprotocol.registry/official":{"isLatest":true,"status":`, status)
	out = appendTime(out, `,"publishedAt":`, e.PublishedAt)
	out = appendTime(out, `,"updatedAt":`, e.UpdatedAt)
	out = appendTime(out, `,"statusChangedAt":`, e.UpdatedAt)
	out = jsonout.String(out, `},"io.github.carded-mcp/trust":{"serverId":`, e.Server.ID)
	return append(e.Server.Digest.Append(append(out, `,"digest":"`...)), `"}}}`...)
}

func (e Entry) appendRemotes(out []byte) []byte {
	items := list{opening: `,"remotes":[`}
	for _, endpoint := range e.Endpoints {
		if kind := RemoteType(endpoint); kind != "" {
			out = jsonout.String(jsonout.String(items.next(out), `{"type":`, kind), `,"url":`, endpoint.URL)
			out = append(e.appendInputs(out, `,"headers":[`, "header:"), '}')
		}
	}
	return items.end(out)
}

func (e Entry) appendPackages(out []byte) []byte {
	items := list{opening: `,"packages":[`}
	for _, purl := range e.Packages {
		if pkg, ok := PackageOf(purl); ok {
			out = jsonout.String(jsonout.String(items.next(out), `{"registryType":`, pkg.RegistryType), `,"identifier":`, pkg.Identifier)
			if pkg.Version != "" {
				out = jsonout.String(out, `,"version":`, pkg.Version)
			}
			out = append(e.appendInputs(out, `,"environmentVariables":[`, "env:"), `,"transport":{"type":"stdio"}}`...)
		}
	}
	return items.end(out)
}

// appendInputs names what a host should ask its user for. It gives no values,
// which would be a publisher's text.
func (e Entry) appendInputs(out []byte, opening, prefix string) []byte {
	items := list{opening: opening}
	for _, input := range e.Server.Inputs {
		if name, ok := strings.CutPrefix(input, prefix); ok && name != "" {
			out = append(jsonout.String(items.next(out), `{"name":`, name), `,"isSecret":true}`...)
		}
	}
	return items.end(out)
}

// list writes an array that is left out while it has no items.
type list struct {
	opening string
	begun   bool
}

func (l *list) next(out []byte) []byte {
	if l.begun {
		return append(out, ',')
	}
	l.begun = true
	return append(out, l.opening...)
}

func (l *list) end(out []byte) []byte {
	if l.begun {
		return append(out, ']')
	}
	return out
}

// AppendPage appends a list of entries in the API's envelope.
func AppendPage(out []byte, entries []Entry, nextCursor string) []byte {
	out = append(out, `{"servers":[`...)
	for i, entry := range entries {
		if i > 0 {
			out = append(out, ',')
		}
		out = entry.Append(out)
	}
	out = strconv.AppendInt(append(out, `],"metadata":{"count":`...), int64(len(entries)), 10)
	if nextCursor != "" {
		out = jsonout.String(out, `,"nextCursor":`, nextCursor)
	}
	return append(out, "}}"...)
}

func appendTime(out []byte, prefix string, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(append(out, prefix...), '"'), time.RFC3339Nano), '"')
}
