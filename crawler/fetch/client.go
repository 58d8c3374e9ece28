// Package fetch is the HTTP client for URLs that strangers choose.
//
// On every request, each redirect included, a [Client]:
//
//   - resolves the name once, and connects only to an address from that answer
//     which lies in the operator's [Networks];
//   - speaks plain HTTP only to localhost and loopback addresses;
//   - sends no cookie, no Referer and no credentials from a URL, and keeps the
//     caller's own headers from other origins;
//   - has at most four requests in flight to one host and port;
//   - bounds redirects, headers and bodies, and names each failure by a [Code].
//
// [Client.Get] fetches a document. [Client.HTTP] carries other protocols.
// [Client.WithNamedOrigin] makes an exception for a service that the operator named.
package fetch

import (
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	// defaultUserAgent tells a site's owner who is asking.
	defaultUserAgent = "carded (+https://github.com/carded-mcp/carded)"

	// defaultTimeout outlasts a serverless cold start, yet lets a crawl get
	// past a few dead addresses in a minute.
	defaultTimeout = 15 * time.Second

	// defaultMaxStreamBytes is many times the longest tool list. MCP clients
	// buffer whole messages, so an endless one must be cut off beneath them.
	defaultMaxStreamBytes = 32 << 20

	// maxHeaderBytes leaves room for long security policies and cookies.
	// net/http would accept 10 MB.
	maxHeaderBytes = 64 << 10

	// maxIdleConns keeps a crawl of many hosts from using up file descriptors.
	maxIdleConns = 128

	// idleTimeout spans the pauses within one crawl of a host. The next crawl
	// is too far off to keep a connection for.
	idleTimeout = 30 * time.Second

	// pingAfter is the silence after which an HTTP/2 connection must answer a
	// ping. Cancelled requests leave it open, so a dead one would be reused.
	pingAfter = 15 * time.Second
)

// Config holds a Client's settings. The zero value is safe and usable.
type Config struct {
	// Networks holds the addresses that may be reached; by default, public ones.
	Networks Networks

	// UserAgent is sent with every request. The default names this project.
	UserAgent string

	// RootCAs verifies servers and an HTTPS proxy. Nil means the system's
	// pool; see [LoadRootCAs] for adding to it.
	RootCAs *x509.CertPool

	// Timeout bounds each request that [Client.Get] makes, from getting its
	// turn at the host to the body's last byte. A redirect is a new request.
	// The default is 15 seconds.
	Timeout time.Duration

	// MaxStreamBytes bounds each response body read through [Client.HTTP],
	// after decompression. The default is 32 MiB.
	MaxStreamBytes int64

	// Proxy picks the http or https proxy for a new connection, or nil for
	// none, from a request that holds only the target's scheme, host and
	// port. The default follows HTTPS_PROXY and NO_PROXY. Loopback addresses
	// are never reached through a proxy.
	//
	// The proxy is the operator's, so it need not lie in Networks. It is asked
	// for a tunnel to the checked address rather than to the name, which it
	// might resolve differently. Hence names must resolve on this machine, and
	// the proxy must accept CONNECT to an IP address.
	Proxy func(*http.Request) (*url.URL, error)

	// Resolver looks up the names in URLs. Nil means [net.DefaultResolver].
	Resolver Resolver

	// Dial opens a TCP connection to a checked IP address or to the proxy.
	// Nil means a [net.Dialer].
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Resolver looks up a name's addresses, as a [net.Resolver] does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// A Client makes guarded requests and is safe for concurrent use. Its limits
// per host hold across all its callers, so a process should have just one.
type Client struct {
	config         Config
	networks       Networks
	userAgent      string
	timeout        time.Duration
	maxStreamBytes int64

	pool     *http.Transport
	requests *limiter
	streams  *limiter

	// named is set by [Client.WithNamedOrigin].
	named *namedOrigin
}

// New returns a Client with the given settings.
func New(cfg Config) *Client { return newClient(cfg, maxRequestsPerHost) }

func newClient(cfg Config, requestsPerHost int) *Client {
	d := newDialer(cfg)
	return &Client{
		config:         cfg,
		networks:       cfg.Networks,
		userAgent:      cmp.Or(cfg.UserAgent, defaultUserAgent),
		timeout:        cmp.Or(cfg.Timeout, defaultTimeout),
		maxStreamBytes: cmp.Or(cfg.MaxStreamBytes, defaultMaxStreamBytes),
		requests:       newLimiter(requestsPerHost),
		streams:        newLimiter(maxStreamsPerHost),
		// The pool knows of no proxy: the dialer makes the tunnels, so every
		// connection passes the same check.
		pool: &http.Transport{
			DialContext:            d.dialPlain,
			DialTLSContext:         d.dialTLS,
			ForceAttemptHTTP2:      true,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: pingAfter},
			MaxResponseHeaderBytes: maxHeaderBytes,
			MaxIdleConns:           maxIdleConns,
			MaxIdleConnsPerHost:    requestsPerHost,
			IdleConnTimeout:        idleTimeout,
		},
	}
}

// HTTP returns a guarded client for other protocols, such as MCP and webhooks.
// Only the request's context bounds time, so that streams can stay open.
//
// Each call returns a new value that the caller may change. Every guarantee,
// those about redirects too, lives in its Transport and survives wrapping.
//
// A request holds one of its host's four slots until its body is read or
// closed, or its context ends. GETs that accept text/event-stream hold at most
// two of them; further ones wait. So sessions that keep a stream open while
// they POST cannot deadlock each other, however many there are.
//
// net/http adds the whole URL to the errors it returns. Pass them through
// [ErrorOf] before showing or storing them.
func (c *Client) HTTP() *http.Client {
	return &http.Client{Transport: &transport{client: c, maxBytes: c.maxStreamBytes}}
}

// CloseIdleConnections closes the connections kept for reuse.
func (c *Client) CloseIdleConnections() {
	c.pool.CloseIdleConnections()
	if c.named != nil {
		c.named.client.CloseIdleConnections()
	}
}
