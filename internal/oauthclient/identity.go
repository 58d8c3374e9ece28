package oauthclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
)

// Identity says who signs in. The first of these that the issuer takes is used: the
// ClientID, the MetadataURL, and a client that is registered on the spot.
type Identity struct {
	// Name is shown to the person who signs in, if a client is registered.
	Name string
	// ClientID names a client that was registered beforehand. The caller sees to it
	// that its ClientSecret is used with no other issuer than its own.
	ClientID, ClientSecret string
	// MetadataURL is where a Client ID Metadata Document is hosted.
	MetadataURL string
}

// Registration is a client as one issuer knows it.
type Registration struct {
	ID     string `json:"id"`
	Secret string `json:"secret,omitempty"`
	// AuthMethod is how the secret is sent. It is empty until that is known.
	AuthMethod string `json:"auth_method,omitempty"`
}

const (
	authNone  = "none"
	authPost  = "client_secret_post"
	authBasic = "client_secret_basic"
)

// ErrNeedsClient means that an issuer takes only clients that were registered beforehand.
var ErrNeedsClient = errors.New("the authorization server does not register clients, so it needs the id of one that it knows")

// ClientMetadata describes a client, in a registration (RFC 7591) or a Client ID Metadata Document.
type ClientMetadata struct {
	ClientID        string   `json:"client_id,omitempty"`
	Name            string   `json:"client_name"`
	ApplicationType string   `json:"application_type"`
	RedirectURIs    []string `json:"redirect_uris"`
	GrantTypes      []string `json:"grant_types"`
	ResponseTypes   []string `json:"response_types"`
	AuthMethod      string   `json:"token_endpoint_auth_method"`
	Scope           string   `json:"scope,omitempty"`
}

// Metadata returns the document to host at the identity's MetadataURL.
func (i Identity) Metadata(redirectURI string) ClientMetadata {
	metadata := ClientMetadata{
		ClientID: i.MetadataURL, Name: i.Name, ApplicationType: "web", RedirectURIs: []string{redirectURI},
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, AuthMethod: authNone,
	}
	if address, err := card.ParseAddress(redirectURI); err == nil && IsLoopback(address) {
		metadata.ApplicationType = "native"
	}
	return metadata
}

// CheckMetadataURL says why a URL cannot be that of a Client ID Metadata Document.
func CheckMetadataURL(url string) error {
	address, err := card.ParseAddress(url)
	if err != nil || address.Scheme != "https" || address.Path == "" || strings.Contains(url, "#") {
		return errors.New("a client's metadata URL starts with https://, and has a path and no fragment")
	}
	return nil
}

func (c Client) identify(ctx context.Context, r Request) (Registration, error) {
	switch {
	case r.Identity.ClientID != "":
		return r.registered(), nil
	case r.Identity.MetadataURL != "" && r.Issuer.TakesMetadataURLs:
		return Registration{ID: r.Identity.MetadataURL, AuthMethod: authNone}, CheckMetadataURL(r.Identity.MetadataURL)
	case r.Issuer.RegistrationEndpoint == "":
		return Registration{}, ErrNeedsClient
	}
	registration, err := c.register(ctx, r)
	if err != nil {
		return Registration{}, fmt.Errorf("cannot register a client at %s: %w", card.Quote(r.Issuer.ID), err)
	}
	return registration, nil
}

func (r Request) registered() Registration {
	return Registration{r.Identity.ClientID, r.Identity.ClientSecret, r.Issuer.firstAuthMethod(authPost, authBasic)}
}

// firstAuthMethod returns the first of some methods that the issuer lists, if any.
func (i Issuer) firstAuthMethod(methods ...string) string {
	for _, method := range methods {
		if slices.Contains(i.AuthMethods, method) {
			return method
		}
	}
	return ""
}

func (c Client) register(ctx context.Context, r Request) (Registration, error) {
	metadata := Identity{Name: r.Identity.Name}.Metadata(r.RedirectURI)
	metadata.AuthMethod = cmp.Or(r.Issuer.firstAuthMethod(authNone, authPost, authBasic), authNone)
	metadata.Scope = strings.Join(r.scopesWithOfflineAccess(), " ")
	text, err := json.Marshal(metadata, asOthersRead)
	if err != nil {
		return Registration{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.Issuer.RegistrationEndpoint, bytes.NewReader(text))
	if err != nil {
		return Registration{}, withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	status, body, err := send(c.poster(), request)
	if err != nil {
		return Registration{}, err
	}
	var answer struct {
		ID         string `json:"client_id"`
		Secret     string `json:"client_secret"`
		AuthMethod string `json:"token_endpoint_auth_method"`
		Error      string `json:"error"`
	}
	readable := json.Unmarshal(body, &answer, asOthersRead) == nil
	switch succeeded := status == http.StatusOK || status == http.StatusCreated; {
	case succeeded && readable && answer.ID != "":
		return Registration{answer.ID, answer.Secret, cmp.Or(answer.AuthMethod, r.Issuer.firstAuthMethod(authPost, authBasic))}, nil
	case isOutage(status):
		return Registration{}, statusError(status)
	case r.Issuer.guessed && status != http.StatusBadRequest:
		return Registration{}, errors.New("it publishes no OAuth metadata, and registers nobody at /register; the server may want a key in a header instead")
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound:
		return Registration{}, ErrNeedsClient
	case answer.Error != "":
		return Registration{}, fmt.Errorf("it answered %s", card.Quote(answer.Error))
	case succeeded:
		return Registration{}, errors.New("its answer has no client id")
	}
	return Registration{}, statusError(status)
}
