// Package directory writes what an organisation allows in the form of the MCP
// Registry API v0.1.
//
// It appends JSON by hand, because hosts page through whole directories and the
// entries are made anew for each request, so that none can be out of date.
package directory

import (
	"cmp"
	"strconv"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/trust"
)

// Schema is the one date that every version of VS Code accepts.
const Schema = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"

// Append appends the entry as an item of the API: its server.json and its status.
func (e Entry) Append(out []byte) []byte {
	out = jsonout.String(out, `{"server":{"$schema":"`+Schema+`","name":`, e.Name)
	out = jsonout.String(out, `,"description":`, e.description())
	out = jsonout.String(out, `,"version":`, e.Version)
	out = e.appendPackages(e.appendRemotes(out))
	out = strconv.AppendBool(append(out, `},"_meta":{"io.modelcontextprotocol.registry/official":{"isLatest":`...), e.IsLatest)
	out = e.appendStatus(out)
	out = appendTime(out, `,"publishedAt":`, e.PublishedAt)
	out = appendTime(out, `,"updatedAt":`, e.UpdatedAt)
	out = appendTime(out, `,"statusChangedAt":`, e.UpdatedAt)
	out = jsonout.String(out, `},"io.github.carded-mcp/trust":{"serverId":`, e.Server.ID)
	out = e.appendLeftOut(out)
	return append(e.digest.Append(append(out, `,"digest":"`...)), `"}}}`...)
}

func (e Entry) appendStatus(out []byte) []byte {
	status := trust.StatusDeleted
	if e.Active() {
		status = cmp.Or(e.Server.Status, trust.StatusActive)
	}
	out = jsonout.String(out, `,"status":`, status)
	if status == e.Server.Status && e.Server.StatusMessage != "" {
		out = jsonout.String(out, `,"statusMessage":`, card.Printable(e.Server.StatusMessage))
	}
	return out
}

func (e Entry) appendRemotes(out []byte) []byte {
	items := list{opening: `,"remotes":[`}
	for _, endpoint := range e.endpoints {
		if kind := RemoteType(endpoint); kind != "" {
			out = jsonout.String(jsonout.String(items.next(out), `{"type":`, kind), `,"url":`, endpoint.URL)
			if len(e.headers) > 0 {
				out = appendJSON(append(out, `,"headers":`...), e.headers)
			}
			out = append(out, '}')
		}
	}
	return items.end(out)
}

func (e Entry) appendPackages(out []byte) []byte {
	items := list{opening: `,"packages":[`}
	for _, l := range e.launches {
		for _, manifest := range l.Manifests {
			out = appendJSON(items.next(out), manifest)
		}
	}
	return items.end(out)
}

// appendLeftOut says why an allowed package or command is not among the packages.
func (e Entry) appendLeftOut(out []byte) []byte {
	items := list{opening: `,"leftOut":[`}
	for _, l := range e.launches {
		if l.NoManifest != nil {
			out = jsonout.String(items.next(out), "", l.NoManifest.Error())
		}
	}
	return items.end(out)
}

func appendJSON[T card.Manifest | []card.Input](out []byte, value T) []byte {
	encoded, _ := jsonout.Marshal(value) // they hold only strings and booleans
	return append(out, encoded...)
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
