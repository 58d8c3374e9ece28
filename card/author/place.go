package author

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// place decides where the card says that the server is, and where the card is.
func (d *draft) place(o card.Observation, hello greeting, options Options) error {
	before := d.pointer.Endpoint
	i, err := d.findRemote(o.Endpoint, options.Endpoint)
	if err != nil {
		return err
	}
	if i >= 0 {
		r := &d.card.Remotes[i]
		r.Type = cmp.Or(o.Transport, r.Type, likelyTransport(r.URL))
		r.ProtocolVersions = hello.versions()
		d.remote = *r
	}

	site := options.Site
	if site == "" {
		site = siteOf(d.remote.URL)
		if before == "" || before == d.remote.URL {
			site = cmp.Or(siteOf(d.pointer.ServerCard), site)
		}
	}
	if site == "" {
		return ErrNoSite
	}
	d.site, err = publishable(site)
	if err != nil {
		return fmt.Errorf("the site: %w", err)
	}
	if d.site.Path != "" || d.site.Query != "" {
		return errors.New("the site must have no path: /.well-known lies at the root of a host")
	}
	d.noteOnPlace(o)
	return nil
}

// findRemote returns the index of the card's remote for the server, which it
// adds or moves if need be, or -1 for a server that has no endpoint.
func (d *draft) findRemote(observed, chosen string) (int, error) {
	remotes := d.card.Remotes
	// A rerun against a development copy must not publish that copy's address.
	if chosen == "" && len(remotes) > 0 && (observed == "" || IsLocal(observed) && !IsLocal(remotes[0].URL)) {
		return max(0, slices.IndexFunc(remotes, func(r remote) bool { return r.URL == d.pointer.Endpoint })), nil
	}
	// Nothing tells a credential in a query from a setting, so neither is copied.
	observed, _, _ = strings.Cut(observed, "?")
	written := cmp.Or(chosen, observed)
	if written == "" {
		return -1, nil
	}
	address, err := publishable(written)
	if err != nil {
		return 0, fmt.Errorf("the endpoint: %w", err)
	}
	i := slices.IndexFunc(remotes, func(r remote) bool {
		pattern, err := card.ParsePattern(r.URL)
		return err == nil && pattern.Covers(address)
	})
	if i >= 0 && chosen == "" {
		return i, nil // the publisher may have made a template of it
	}
	if len(remotes) == 0 {
		d.card.Remotes = []remote{{}}
	} else if i < 0 {
		i = slices.IndexFunc(remotes, func(r remote) bool { return r.URL == d.pointer.Endpoint })
	}
	i = max(i, 0)
	d.card.Remotes[i].URL = card.RequestURL(address.String(), written)
	return i, nil
}

func (d *draft) noteOnPlace(o card.Observation) {
	pattern, err := card.ParsePattern(d.remote.URL)
	switch {
	case err != nil:
		d.notef("The card has no endpoint, so it tells no host how to connect.")
	case IsLocal(d.remote.URL):
		d.notef("The endpoint %s works only on this machine.", d.remote.URL)
	case !pattern.Within(d.site):
		d.notef("%s does not speak for %s until that site's /%s points to the card too.", d.site.Site(), d.remote.URL, PointerPath)
	}
	if o.Endpoint == "" && d.remote.URL != "" {
		d.notef("A server on stdio shows no sign-in, so the card states no scheme and no scopes.")
	}
	if IsLocal(o.Endpoint) && !IsLocal(d.remote.URL) {
		d.notef("The card states the local server's sign-in, which must be that of %s too.", d.remote.URL)
	}
	if strings.Contains(o.Endpoint, "?") && !strings.Contains(d.remote.URL, "?") {
		d.notef("The URL's query may be a credential, so the card leaves it out.")
	}
}

// publishable parses a URL that will stand in a file. Errors never repeat it.
func publishable(url string) (card.Address, error) {
	address, err := card.ParseAddress(url)
	switch {
	case err != nil:
		return card.Address{}, err
	case strings.ContainsAny(url, "{}"):
		return card.Address{}, errors.New("the URL must be one address; a template can be edited into the card afterwards")
	case address.Scheme != "https" && (address.Scheme != "http" || !IsLocal(url)):
		return card.Address{}, errors.New("the URL must start with https://")
	}
	return address, nil
}

// IsLocal reports whether a URL leads to whichever machine it is used on.
func IsLocal(url string) bool {
	address, _ := card.ParseAddress(url) // a bad URL has no host, and so no local one
	ip, err := netip.ParseAddr(strings.Trim(address.Host, "[]"))
	return err == nil && ip.IsLoopback() || address.Host == "localhost" || strings.HasSuffix(address.Host, ".localhost")
}

// siteOf returns a URL's site, or "" if it has none.
func siteOf(url string) string {
	address, err := card.ParseAddress(url)
	if err != nil {
		return ""
	}
	return address.Site()
}

// likelyTransport is for an endpoint that was not asked.
func likelyTransport(url string) string {
	if strings.HasSuffix(strings.TrimSuffix(url, "/"), "/sse") {
		return card.TransportSSE
	}
	return card.TransportStreamable
}
