package credentials

import (
	"net/http"

	"github.com/carded-mcp/carded/internal/oauthclient"
	"github.com/carded-mcp/carded/internal/secret"
)

// oauth returns a client that dials only what the crawler may, and whose errors cannot
// repeat the secrets that it is about to send.
func (k *Keeper) oauth(secrets ...string) oauthclient.Client {
	return oauthclient.Client{HTTP: &http.Client{Transport: maskRefusals{k.crawler.Live, secret.NewMask(secrets...)}}}
}

// maskRefusals leaves a success alone, since that may rightly repeat a refresh token.
type maskRefusals struct {
	next http.RoundTripper
	mask secret.Mask
}

// RoundTrip implements [http.RoundTripper].
func (m maskRefusals) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := m.next.RoundTrip(req)
	if err == nil && resp.StatusCode != http.StatusOK {
		m.mask.Response(resp)
	}
	return resp, err
}
