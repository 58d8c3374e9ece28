package oauthclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// Resource is what a server says about signing in to it.
type Resource struct {
	// ID is the resource parameter of RFC 8707, spelled as the server spells it.
	ID string
	// Issuers has at least one. For a server without metadata it is the server's own origin.
	Issuers []string
	// Scopes are those of the challenge or, if it has none, those that the metadata advertises.
	Scopes []string

	endpoint card.Address
	// missing is set if the challenge named metadata that is not there.
	missing error
}

type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// Discover reads an endpoint's metadata (RFC 9728), and contacts no issuer. The challenge may be empty.
func (c Client) Discover(ctx context.Context, endpoint string, challenge card.Challenge) (Resource, error) {
	address, err := card.ParseAddress(endpoint)
	if err != nil {
		return Resource{}, err
	}
	metadata, err := c.findMetadata(ctx, address, challenge.ResourceMetadata)
	resource := Resource{ID: metadata.Resource, Issuers: metadata.Issuers, Scopes: strings.Fields(challenge.Scope), endpoint: address}
	switch {
	case errors.Is(err, errAbsent):
		// This is how 2025-03-26 signs in. The query stays out, since it may hold a key.
		resource.ID = card.RequestURL(address.Site()+address.Path, endpoint)
		if challenge.ResourceMetadata != "" {
			resource.missing = errors.New("the server's challenge names OAuth metadata, but nothing is published there")
		}
	case err != nil:
		return Resource{}, fmt.Errorf("cannot use the server's OAuth metadata: %w", err)
	}
	if len(resource.Issuers) == 0 {
		resource.Issuers = []string{address.Site()}
	}
	if len(resource.Scopes) == 0 {
		resource.Scopes = strings.Fields(strings.Join(metadata.Scopes, " "))
	}
	return resource, nil
}

// findMetadata returns the first metadata that is about the endpoint. Its error is
// errAbsent only if no place has any, so an outage never looks like an older server.
func (c Client) findMetadata(ctx context.Context, endpoint card.Address, named string) (resourceMetadata, error) {
	places := card.MetadataURLs(endpoint)
	if named != "" {
		places = slices.Insert(slices.DeleteFunc(places, func(place string) bool { return place == named }), 0, named)
	}
	return firstDocument(places, func(place string) (resourceMetadata, error) {
		metadata, err := getDocument[resourceMetadata](ctx, c, place, endpoint)
		switch {
		case err != nil:
		case metadata.Resource == "" && len(metadata.Issuers) == 0:
			err = errAbsent // some other JSON, such as an error
		case !card.Protects(metadata.Resource, endpoint):
			other, _, _ := strings.Cut(metadata.Resource, "?")
			err = fmt.Errorf("it is about %s, which is neither this server nor a parent of it", card.Quote(other))
		}
		return metadata, err
	})
}

// firstDocument returns the first document that can be read, else the first fault, else errAbsent.
func firstDocument[T any](places []string, read func(place string) (T, error)) (none T, fault error) {
	fault = errAbsent
	for _, place := range places {
		document, err := read(place)
		if err == nil {
			return document, nil
		}
		if errors.Is(fault, errAbsent) {
			fault = err
		}
	}
	return none, fault
}
