package trust

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/launch"
)

// Locator returns what the report is about.
func (r HostReport) Locator() Locator {
	return Locator{Endpoint: r.URL, Package: r.Package, Command: launch.Command(r.Command).String()}
}

// Facts reads what the host saw, with the readers that a probe's answers go through.
func (r HostReport) Facts() (card.Facts, error) {
	o := card.Observation{Greeting: append(jsonout.String(nil, `{"instructions":`, r.Instructions), '}'), Lists: map[card.Kind]card.List{}}
	for _, spec := range card.Lists {
		var list card.List
		for _, item := range *r.List(spec.Kind) {
			list.Items = append(list.Items, jsontext.Value(item))
		}
		o.Lists[spec.Kind] = list
	}
	body, err := o.Marshal()
	if err != nil {
		return nil, err
	}
	listing, err := card.ReadObservation("", body, card.Reported)
	return listing.Facts, err
}
