// Package oauthclient is the OAuth client of MCP, for the guard and the registry. It
// keeps nothing and decides nothing: its caller chooses the issuer and the scopes.
//
// A sign-in is [Client.Discover] and [Client.Issuer], and then either [Client.Begin] and
// [Client.Finish] or [Client.ClientCredentials]. No error holds a credential.
package oauthclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

const (
	// Patience bounds one request.
	Patience = 30 * time.Second
	// maxBodyBytes is also what x/oauth2 reads of a token endpoint's answer.
	maxBodyBytes = 1 << 20
	maxRedirects = 5
)

// Client makes the requests of a sign-in.
type Client struct {
	// HTTP carries every request. By default it is [http.DefaultClient].
	HTTP *http.Client
}

// poster returns the client for requests that carry or fetch a credential. It follows no redirect.
func (c Client) poster() *http.Client {
	client := *cmp.Or(c.HTTP, http.DefaultClient)
	client.Jar, client.Timeout = nil, cmp.Or(client.Timeout, Patience)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client
}

// getter returns the client for public documents. It follows the redirects that both
// [checkAddress] and the caller's client allow.
func (c Client) getter(from card.Address) *http.Client {
	client := c.poster()
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errors.New("it redirects too often")
		}
		if err := checkAddress(next.URL.String(), from); err != nil {
			return fmt.Errorf("it redirects, and %w", err)
		}
		if c.HTTP != nil && c.HTTP.CheckRedirect != nil {
			return c.HTTP.CheckRedirect(next, via)
		}
		return nil
	}
	return client
}

// errAbsent is an address that has no document.
var errAbsent = errors.New("nothing is published there")

// getDocument reads the JSON at an address that the server at from has led us to.
func getDocument[T any](ctx context.Context, c Client, address string, from card.Address) (document T, err error) {
	if err := checkAddress(address, from); err != nil {
		return document, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return document, withoutURL(err)
	}
	status, body, err := send(c.getter(from), request)
	switch {
	case err != nil:
		return document, err
	case isOutage(status):
		return document, statusError(status)
	case status != http.StatusOK || jsontext.Value(body).Kind() != '{': // many sites answer any path with their home page
		return document, errAbsent
	case json.Unmarshal(body, &document, asOthersRead) != nil:
		return document, errors.New("it is not valid metadata")
	}
	return document, nil
}

// asOthersRead accepts the JSON that other clients accept.
var asOthersRead = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func send(client *http.Client, request *http.Request) (status int, body []byte, err error) {
	request.Header.Set("Accept", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, withoutURL(err)
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	if len(body) > maxBodyBytes {
		return 0, nil, fmt.Errorf("the answer is longer than %d bytes", maxBodyBytes)
	}
	return response.StatusCode, body, err
}

func isOutage(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

func statusError(status int) error {
	return fmt.Errorf("it answered %d %s", status, http.StatusText(status))
}

// withoutURL keeps a credential in the query out of messages.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// checkAddress requires HTTPS of an address that the server at from has led us to. Only
// a server on loopback may lead to loopback, where plain HTTP will do, and no public one to a private IP address.
func checkAddress(raw string, from card.Address) error {
	address, err := card.ParseAddress(raw)
	switch {
	case err != nil:
		return err
	case IsLoopback(address) && !IsLoopback(from):
		return fmt.Errorf("%s is on this machine, and the server is not", address.Site())
	case isPrivateIP(address) && !isPrivateIP(from) && !IsLoopback(from):
		return fmt.Errorf("%s is a private address, and the server's is not", address.Site())
	case address.Scheme == "https" || address.Scheme == "http" && IsLoopback(address):
		return nil
	}
	return fmt.Errorf("%s does not use HTTPS", address.Site())
}

// IsLoopback reports whether an address is on this machine.
func IsLoopback(address card.Address) bool {
	ip, err := netip.ParseAddr(strings.Trim(address.Host, "[]"))
	return err == nil && (ip.IsLoopback() || ip.IsUnspecified()) || strings.HasSuffix("."+address.Host, ".localhost")
}

func isPrivateIP(address card.Address) bool {
	ip, err := netip.ParseAddr(strings.Trim(address.Host, "[]"))
	return err == nil && (ip.IsPrivate() || ip.IsLinkLocalUnicast())
}
