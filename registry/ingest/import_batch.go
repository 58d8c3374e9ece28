package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/trust"
)

// importBatch is what the items of an import request come to.
type importBatch struct {
	source   string
	origins  []crawler.Origin
	listings []listing
	rejected []v1.SkippedItem
}

func (b *importBatch) reject(index int, err error) {
	if err != nil {
		b.rejected = append(b.rejected, v1.SkippedItem{Index: index, Message: err.Error()})
	}
}

func (b *importBatch) addOrigin(url string) error {
	origin, err := crawler.ParseNewOrigin(url)
	if err == nil {
		b.origins = append(b.origins, origin)
	}
	return err
}

// registryEntry is an item of the v0.1 API.
type registryEntry struct {
	Server jsontext.Value `json:"server"`
	Meta   struct {
		Official struct {
			Status   string `json:"status"`
			Message  string `json:"statusMessage"`
			IsLatest *bool  `json:"isLatest"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

func (b *importBatch) addEntry(raw []byte) error {
	var entry registryEntry
	if json.Unmarshal(raw, &entry) != nil || entry.Server.Kind() != '{' {
		return errors.New("the entry is not one of the v0.1 API, with a server and its _meta")
	}
	official := entry.Meta.Official
	status := trust.ListingStatus{Status: official.Status, StatusMessage: statusMessage(official.Message)}
	switch {
	case official.IsLatest != nil && !*official.IsLatest:
		return nil
	case official.Status == trust.StatusDeleted:
		return b.endListing(entry.Server, status)
	case official.Status == trust.StatusDeprecated:
		return b.addServer(entry.Server, status)
	}
	return b.addServer(entry.Server, trust.ListingStatus{})
}

// maxStatusMessage is the API's own limit, in characters.
const maxStatusMessage = 500

// statusMessage puts a registry's words on one line of bounded length.
func statusMessage(text string) string {
	line := []rune(card.Printable(strings.Join(strings.Fields(text), " ")))
	return string(line[:min(len(line), maxStatusMessage)])
}

// endListing reads only the name, so that no fault in the rest keeps a deleted
// server listed.
func (b *importBatch) endListing(body []byte, status trust.ListingStatus) error {
	var server struct {
		Name string `json:"name"`
	}
	if json.Unmarshal(body, &server) != nil || server.Name == "" {
		return errors.New("the deleted entry has no name")
	}
	b.listings = append(b.listings, listing{Surface: card.Surface{Name: strings.TrimSpace(server.Name)}, status: status, withdrawn: true})
	return nil
}

func (b *importBatch) addServer(body []byte, status trust.ListingStatus) error {
	document := ListedDocument(b.source, body)
	reading, err := card.Read(document.URL, b.source, body)
	if err != nil {
		return err
	}
	if len(reading.Listings) != 1 || reading.Listings[0].Name == "" {
		return errors.New("the entry does not describe one MCP server with a name")
	}
	l := listing{Surface: card.Merge(reading.Listings)[0], document: document, status: status}
	var crawlable []string
	for _, endpoint := range l.Endpoints() {
		if address, concrete := endpoint.Pattern().Address(); concrete && b.addOrigin(endpoint.URL) == nil {
			crawlable = append(crawlable, address.String())
		}
	}
	l.Facts = slices.DeleteFunc(l.Facts, func(f card.Fact) bool { return f.Kind == card.KindEndpoint && slices.Contains(crawlable, f.Key) })
	// With nothing left to list, a listing made earlier ends.
	l.withdrawn = !slices.ContainsFunc(l.Facts, isLocator)
	b.listings = append(b.listings, l)
	if len(reading.Problems) > 0 {
		return fmt.Errorf("part of %s is left out: %s", card.Quote(l.Name), reading.Problems[0].Message)
	}
	return nil
}

func isLocator(f card.Fact) bool {
	return f.Kind == card.KindEndpoint || f.Kind == card.KindPackage || f.Kind == card.KindCommand
}
