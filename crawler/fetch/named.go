package fetch

import (
	"net/netip"
	"net/url"
)

// maxRequestsToNamed is how many requests may be in flight to a named origin. It
// is what npm allows itself, and at 100 ms each it makes 9,000 a minute.
const maxRequestsToNamed = 15

var everywhere = Networks{prefixes: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}}

// A namedOrigin has a client of its own, so that no request for another origin
// can use one of its connections.
type namedOrigin struct {
	target target
	client *Client
}

// WithNamedOrigin returns a client for a service that the operator named, such as
// a package index. It reaches the scheme, host and port of origin at any address,
// with more requests at once. Every other origin, also by a redirect, it treats
// as c does, and c itself is unchanged. The error is an *Error.
func (c *Client) WithNamedOrigin(origin *url.URL) (*Client, error) {
	dest, err := parseTarget(origin)
	if err != nil {
		return nil, err
	}
	if err := dest.check(everywhere); err != nil {
		return nil, err
	}
	cfg := c.config
	cfg.Networks = everywhere
	derived := *c
	derived.named = &namedOrigin{dest, newClient(cfg, maxRequestsToNamed)}
	return &derived, nil
}

// IsNamed reports whether u is at the origin that [Client.WithNamedOrigin] was given.
func (c *Client) IsNamed(u *url.URL) bool {
	dest, err := parseTarget(u)
	return err == nil && c.route(dest) != c
}

// route returns the client whose networks, connections and slots serve dest.
func (c *Client) route(dest target) *Client {
	if c.named != nil && c.named.target == dest {
		return c.named.client
	}
	return c
}
