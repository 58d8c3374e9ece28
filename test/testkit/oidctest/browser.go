package oidctest

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"testing"
)

// Browser keeps cookies, and follows redirects only when told to.
type Browser struct {
	Client http.Client
	// Header goes with every request.
	Header http.Header

	t testing.TB
}

// Page is what one request brought.
type Page struct {
	Status int
	Header http.Header
	// Location is the target of a redirect, as it was sent.
	Location string
	Cookies  []*http.Cookie
	Body     string
}

// NewBrowser returns a browser without cookies.
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	jar, err := cookiejar.New(nil)
	check(t, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Browser{Client: http.Client{Jar: jar, CheckRedirect: stay}, Header: http.Header{}, t: t}
}

// Do makes one request without a body. It ends the test rather than leave loopback.
func (b *Browser) Do(method, address string) Page {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, address, nil)
	check(b.t, err)
	if host := request.URL.Hostname(); host != "127.0.0.1" && host != "localhost" {
		b.t.Fatalf("%q is not on loopback", address)
	}
	request.Header = b.Header.Clone()
	response, err := b.Client.Do(request)
	check(b.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(b.t, err)
	return Page{response.StatusCode, response.Header, response.Header.Get("Location"), response.Cookies(), string(body)}
}

// Get is [Browser.Do] for a GET.
func (b *Browser) Get(address string) Page {
	b.t.Helper()
	return b.Do(http.MethodGet, address)
}

// Follow opens the absolute URL that a page must redirect to.
func (b *Browser) Follow(page Page) Page {
	b.t.Helper()
	if page.Location == "" {
		b.t.Fatalf("got %d %s, want a redirect", page.Status, page.Body)
	}
	return b.Get(page.Location)
}
