package author

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// draft is the three documents while they are being brought up to date.
type draft struct {
	card    serverCard
	pointer pointer
	catalog catalog
	site    card.Address
	// remote is the card's entry for the observed server, if that has an endpoint.
	remote remote
	notes  []string
}

func (d *draft) notef(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

func (d *draft) cardURL() string { return d.site.Site() + "/" + CardPath }

// files puts the surface into the card, and points the other documents to it.
func (d *draft) files(s surface, hello greeting) ([]File, error) {
	var err error
	d.card.Schema = CardSchema
	d.card.Meta.Surface, err = encode(s)
	if err != nil {
		return nil, err
	}
	if err := d.enterInCatalog(); err != nil {
		return nil, err
	}
	d.pointer = pointer{
		Name: d.card.Name, Version: d.card.Version,
		Endpoint: d.remote.URL, Transport: d.remote.Type, ProtocolVersion: hello.newestVersion(),
		Auth: auth{Schemes: s.Auth.Schemes}, ServerCard: d.cardURL(), Generator: generator, Rest: d.pointer.Rest,
	}

	files := []File{{Path: CardPath}, {Path: PointerPath}, {Path: CatalogPath}}
	files[0].Body, err = encode(d.card)
	if err != nil {
		return nil, err
	}
	files[1].Body, err = encode(d.pointer)
	if err != nil {
		return nil, err
	}
	files[2].Body, err = encode(d.catalog)
	return files, err
}

// enterInCatalog updates the entry that leads to the card, or adds one. It must
// run while d.pointer still says where the card was before.
func (d *draft) enterInCatalog() error {
	places := []string{d.cardURL(), "/" + CardPath, cmp.Or(d.pointer.ServerCard, d.cardURL())}
	var entry catalogEntry
	i := slices.IndexFunc(d.catalog.Entries, func(text jsontext.Value) bool {
		entry = catalogEntry{}
		return json.Unmarshal(text, &entry) == nil && slices.Contains(places, entry.URL)
	})
	if i < 0 {
		i, entry = len(d.catalog.Entries), catalogEntry{}
		d.catalog.Entries = append(d.catalog.Entries, nil)
	}
	entry.Identifier = cmp.Or(entry.Identifier, "urn:air:"+d.site.Host+":mcp:"+path.Base(d.card.Name))
	entry.DisplayName = cmp.Or(entry.DisplayName, d.card.Title, path.Base(d.card.Name))
	entry.Type, entry.URL = CardMediaType, d.cardURL()
	d.catalog.SpecVersion = cmp.Or(d.catalog.SpecVersion, "1.0")

	var err error
	d.catalog.Entries[i], err = encode(entry)
	return err
}
