package oauth

import (
	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/internal/oauthclient"
)

// readReleased reads a token file of the first release. It names no issuer and no
// resource, so its grant is refreshed only once [Handler.reuse] has found them.
func readReleased(text []byte) (_ record, found bool) {
	var saved struct {
		Client *oauth2.Config `json:"client"`
		Token  *oauth2.Token  `json:"token"`
	}
	if json.Unmarshal(text, &saved, jsonv1.DefaultOptionsV1()) != nil || saved.Client == nil || saved.Token == nil {
		return record{}, false
	}
	client, token := saved.Client, saved.Token
	kept := record{Grant: oauthclient.Grant{
		TokenEndpoint: client.Endpoint.TokenURL, Scopes: client.Scopes,
		Client:      oauthclient.Registration{ID: client.ClientID, Secret: client.ClientSecret},
		AccessToken: token.AccessToken, RefreshToken: token.RefreshToken, Expiry: token.Expiry,
	}}
	if client.Endpoint.AuthStyle == oauth2.AuthStyleInParams {
		kept.Grant.Client.AuthMethod = "client_secret_post"
	}
	if client.ClientSecret != "" {
		kept.SecretEndpoint = client.Endpoint.TokenURL
	}
	return kept, true
}
