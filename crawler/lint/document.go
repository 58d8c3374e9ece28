package lint

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/author"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/textfile"
)

// document is one of the publisher's files.
type document struct {
	card.Reading
	url  string
	body []byte
	// text is the body as plain JSON, and root its members if it is an object.
	text jsontext.Value
	root members
}

type members map[string]jsontext.Value

// membersOf returns nil for anything but an object.
func membersOf(v jsontext.Value) members {
	var all members
	if json.Unmarshal(v, &all) != nil {
		return nil
	}
	return all
}

// stringOf returns "" for anything but a string.
func stringOf(v jsontext.Value) string {
	var text string
	_ = json.Unmarshal(v, &text)
	return text
}

// documentsOf takes the documents from the crawl's memory, which unlike its
// report also has catalogs, and cards too broken to describe a server.
func documentsOf(s Subject) []document {
	var all []document
	memory := s.Report.Memory
	for _, url := range slices.Sorted(maps.Keys(memory.Entries)) {
		entry := memory.Entries[url]
		body := memory.Bodies[entry.Hash]
		address, err := card.ParseAddress(url)
		_, behindServer := s.Report.Documents[url]
		foreign := s.Site.Host != "" && !s.Site.SpeaksFor(address) && !behindServer
		// Only the record of a probe has no location.
		if err != nil || body == nil || entry.Location == "" || foreign || strings.HasSuffix(address.Path, crawler.BundleSuffix) || strings.HasSuffix(url, crawler.LinksSuffix) {
			continue
		}
		reading, err := card.Read(url, entry.Location, body)
		if err != nil {
			continue // the crawl has reported it
		}
		text := plainJSON(body)
		doc := document{Reading: reading, url: url, body: body, text: text, root: membersOf(text)}
		if !strings.Contains(stringOf(doc.root["mediaType"]), "sigstore") {
			all = append(all, doc)
		}
	}
	return all
}

// plainJSON returns the standard form of a body that card.Read has accepted.
func plainJSON(body []byte) jsontext.Value {
	if jsontext.Value(body).IsValid() {
		return body
	}
	text, _ := textfile.Decode(body)
	if !jsontext.Value(text).IsValid() {
		text, _ = hujson.Standardize(append(bytes.Clone(text), '\n'))
	}
	return text
}

// isCard reports whether clients will take the document for an official Server
// Card: it says so, or it stands where one should and is nothing else.
func (d document) isCard() bool {
	path, _, _ := strings.Cut(strings.ToLower(d.url), "?")
	switch {
	case strings.Contains(stringOf(d.root["$schema"]), "server-card"):
		return true
	case d.Resource != nil || d.isCatalog():
		return false
	case strings.HasSuffix(path, "server-card") || strings.HasSuffix(path, "server-card.json"):
		return len(d.Listings) > 0 || len(d.Pointers) == 0
	}
	return strings.HasSuffix(path, "card.json") && len(d.Pointers) == 0
}

func (d document) isCatalog() bool { return d.root["entries"].Kind() == '[' }

// isGenerated reports whether the document sets out to state the whole surface.
func (d document) isGenerated() bool { return membersOf(d.root["_meta"])[author.SurfaceKey] != nil }
