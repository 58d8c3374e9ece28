package crawler

import (
	"errors"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/secret"
)

// Origin is a site, a card or a bare MCP endpoint.
type Origin struct {
	card.Address
	// URL is the address as it is requested.
	URL string
}

// ParseOrigin reads a URL, or a domain as people paste it.
func ParseOrigin(text string) (Origin, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err := card.ParseAddress(text)
	if err != nil {
		return Origin{}, err
	}
	_, rest, _ := strings.Cut(text, "://")
	switch authority := rest[:strings.IndexAny(rest+"/", "/?#")]; {
	case strings.Contains(authority, "@"):
		return Origin{}, errors.New("the URL must not hold a user name or password")
	case !strings.HasPrefix(address.Scheme, "http"):
		return Origin{}, errors.New("the URL must start with https:// or http://")
	case slices.Contains(wellKnownPaths, address.Path):
		address.Path, address.Query = "", "" // each of these stands for the whole site
	}
	return Origin{Address: address, URL: card.RequestURL(address.String(), text)}, nil
}

// ParseNewOrigin is [ParseOrigin] for one that is about to be registered.
func ParseNewOrigin(text string) (Origin, error) {
	if secret.HasHiddenPart(text) {
		return Origin{}, secret.ErrHiddenPart
	}
	return ParseOrigin(text)
}

func siteOf(url string) string {
	address, _ := card.ParseAddress(url) // the request for a bad URL fails by itself
	return address.Site()
}
