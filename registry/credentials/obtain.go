package credentials

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/oauthclient"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
)

const (
	maxHeaders = 16
	// maxValueBytes is what common servers take in one header.
	maxValueBytes = 8 << 10
	maxScopes     = 100
)

// Obtain checks a key, or gets a first token with client credentials.
func (k *Keeper) Obtain(ctx context.Context, actor access.Actor, org string, request v1.CredentialRequest) (Obtained, error) {
	if err := k.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return Obtained{}, err
	}
	switch hasClient := request.Client != (v1.OAuthClient{}); {
	case hasClient == (len(request.Headers) > 0):
		return Obtained{}, failure.New(failure.Invalid, "give either headers or a client")
	case hasClient:
		return k.obtainForClient(ctx, org, request)
	case len(request.Scopes) > 0:
		return Obtained{}, failure.New(failure.Invalid, "scopes are for a sign-in or a client, and not for headers")
	}
	header, err := checkHeaders(request.Headers)
	if err != nil {
		return Obtained{}, err
	}
	target, err := k.locate(ctx, request.URL)
	return Obtained{org, target.origin, v1.CredentialHeaders, value{URL: target.endpoint.URL, Header: header}}, err
}

func (k *Keeper) obtainForClient(ctx context.Context, org string, request v1.CredentialRequest) (Obtained, error) {
	if request.Client.Secret == "" {
		return Obtained{}, failure.New(failure.Invalid, "client credentials need the client's secret; a client without one needs a sign-in")
	}
	target, signIn, err := k.prepare(ctx, request.URL, request.Client, request.Scopes)
	if err != nil {
		return Obtained{}, err
	}
	grant, err := k.oauth(request.Client.Secret).ClientCredentials(ctx, signIn)
	if err != nil {
		return Obtained{}, failure.BadInput(err)
	}
	return Obtained{org, target.origin, v1.CredentialClient, value{URL: target.endpoint.URL, Grant: grant}}, nil
}

// reservedHeaders are HTTP's or MCP's own, so a value for one would break the probe.
var reservedHeaders = []string{
	"Accept", "Accept-Encoding", "Connection", "Content-Length", "Content-Type", "Host", "Transfer-Encoding",
	"Mcp-Method", "Mcp-Name", "Mcp-Protocol-Version", "Mcp-Session-Id",
}

// checkHeaders repeats no value, nor a name that is not valid and so may be one.
func checkHeaders(given map[string]string) (http.Header, error) {
	if len(given) > maxHeaders {
		return nil, failure.New(failure.Invalid, "a credential has at most %d headers", maxHeaders)
	}
	header := http.Header{}
	for name, text := range given {
		name, text = http.CanonicalHeaderKey(name), strings.TrimSpace(text)
		switch {
		case !httpguts.ValidHeaderFieldName(name) || len(name) > maxValueBytes:
			return nil, failure.New(failure.Invalid, "a header's name is one word, such as Authorization or X-Api-Key")
		case slices.Contains(reservedHeaders, name):
			return nil, failure.New(failure.Invalid, "the header %s cannot hold a credential", name)
		case header[name] != nil:
			return nil, failure.New(failure.Invalid, "the header %s is given twice", name)
		case text == "" || len(text) > maxValueBytes || !httpguts.ValidHeaderFieldValue(text) || !utf8.ValidString(text):
			return nil, failure.New(failure.Invalid, "the value of %s must be one line of text, of at most %d bytes", name, maxValueBytes)
		}
		header.Set(name, text)
	}
	return header, nil
}

// target is what an admin named, and the one endpoint there that a credential is for.
type target struct{ origin, endpoint crawler.Origin }

// locate takes a URL with a path for the endpoint itself. At a site or a card it looks
// for the one endpoint that the origin speaks for.
func (k *Keeper) locate(ctx context.Context, url string) (t target, err error) {
	if t.origin, err = crawler.ParseNewOrigin(url); err != nil {
		return t, failure.BadInput(err)
	}
	if err := checkSecure(t.origin.Address); err != nil {
		return t, err
	}
	t.endpoint = t.origin
	isCard := card.LooksLikeCard(t.origin.Path)
	if t.origin.Path != "" && !isCard {
		return t, nil
	}
	switch found := k.endpointsAt(ctx, t.origin); {
	case len(found) == 1:
		t.endpoint = found[0]
	case len(found) > 1 && !slices.ContainsFunc(found, func(e crawler.Origin) bool { return e.Address == t.origin.Address }):
		return t, failure.New(failure.Invalid, "a credential is for one endpoint, and there are %d; name one, such as %s", len(found), card.Quote(found[0].URL))
	case isCard:
		return t, failure.New(failure.Invalid, "the card lists no endpoint on its own site; name the endpoint itself")
	}
	return t, checkSecure(t.endpoint.Address)
}

func (k *Keeper) endpointsAt(ctx context.Context, origin crawler.Origin) (found []crawler.Origin) {
	for _, server := range k.crawler.Crawl(ctx, crawler.Job{Origin: origin, Now: k.view.Now(), Thorough: true}).Servers {
		for _, listed := range server.Endpoints() {
			_, concrete := listed.Pattern().Address()
			endpoint, err := crawler.ParseOrigin(listed.URL)
			if err == nil && concrete && origin.SpeaksFor(endpoint.Address) && !slices.Contains(found, endpoint) {
				found = append(found, endpoint)
			}
		}
	}
	return found
}

func checkSecure(address card.Address) error {
	if address.Scheme != "https" && !oauthclient.IsLoopback(address) {
		return failure.New(failure.Invalid, "%s must use https://, since a credential would travel to it", address.Site())
	}
	return nil
}

// prepare finds an endpoint, and where and for what one signs in to it. It sends no secret.
func (k *Keeper) prepare(ctx context.Context, url string, client v1.OAuthClient, scopes []string) (t target, r oauthclient.Request, err error) {
	scopes = strings.Fields(strings.Join(scopes, " "))
	switch {
	case client.ID == "" && client.Secret != "":
		return t, r, failure.New(failure.Invalid, "a client's secret needs the client's id")
	case len(scopes) > maxScopes || len(client.Secret) > maxValueBytes || !utf8.ValidString(client.Secret):
		return t, r, failure.New(failure.Invalid, "give at most %d scopes, and a secret of at most %d bytes of text", maxScopes, maxValueBytes)
	}
	err = cmp.Or(failure.CheckText("the client's id", client.ID, false), failure.CheckText("the scopes", strings.Join(scopes, " "), false))
	if err != nil {
		return t, r, err
	}
	if t, err = k.locate(ctx, url); err != nil {
		return t, r, err
	}
	if r, err = k.discover(ctx, t.endpoint, client.Issuer); err != nil {
		return t, r, failure.BadInput(err)
	}
	r.Identity = oauthclient.Identity{Name: "carded registry", ClientID: client.ID, ClientSecret: client.Secret}
	if len(scopes) > 0 {
		r.Scopes = scopes
	}
	return t, r, nil
}

// discover takes the issuer that the admin named if the server names it too, and by
// default the server's first.
func (k *Keeper) discover(ctx context.Context, endpoint crawler.Origin, named string) (r oauthclient.Request, err error) {
	probe, err := k.crawler.Probe(ctx, crawler.Job{Origin: endpoint, Now: k.view.Now(), Thorough: true})
	if err != nil {
		return r, err
	}
	if probe.Unreachable && len(probe.Problems) > 0 {
		return r, errors.New("the server does not answer: " + probe.Problems[0].Message)
	}
	if r.Resource, err = k.oauth().Discover(ctx, endpoint.URL, *cmp.Or(probe.Observation.Challenge, &card.Challenge{})); err != nil {
		return r, err
	}
	i := slices.IndexFunc(r.Resource.Issuers, func(issuer string) bool { return named == "" || oauthclient.SameIssuer(issuer, named) })
	if i < 0 {
		return r, errors.New("the server signs in at " + card.Quote(r.Resource.Issuers[0]) + " and not at the client's issuer, so nothing was sent")
	}
	r.Scopes = r.Resource.Scopes
	r.Issuer, err = k.oauth().Issuer(ctx, r.Resource, r.Resource.Issuers[i])
	return r, err
}
