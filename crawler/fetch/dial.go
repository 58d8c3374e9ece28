package fetch

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

// connectTimeout bounds lookup, connection, tunnel and handshake together.
// net/http lets a dial outlive the request that began it, so the request's
// deadline would not. It is under defaultTimeout so that the error says which
// of those steps stalled.
const connectTimeout = 12 * time.Second

// A dialer opens every connection of a Client. It connects to the very address
// that it checked, which leaves DNS no second answer to rebind with.
type dialer struct {
	networks Networks
	roots    *x509.CertPool
	resolver Resolver
	proxy    func(*http.Request) (*url.URL, error)
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
}

func newDialer(cfg Config) *dialer {
	d := &dialer{networks: cfg.Networks, roots: cfg.RootCAs, resolver: cfg.Resolver, proxy: cfg.Proxy, dial: cfg.Dial}
	if d.resolver == nil {
		d.resolver = net.DefaultResolver
	}
	if d.proxy == nil {
		d.proxy = proxyFromEnvironment()
	}
	if d.dial == nil {
		d.dial = new(net.Dialer).DialContext
	}
	return d
}

// dialPlain connects for an http URL.
func (d *dialer) dialPlain(ctx context.Context, _, hostPort string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	return d.connect(ctx, host, port)
}

// dialTLS connects for an https URL.
func (d *dialer) dialTLS(ctx context.Context, _, hostPort string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	conn, err := d.connect(ctx, host, port)
	if err != nil {
		return nil, err
	}
	conn, err = d.handshake(ctx, conn, host, "h2", "http/1.1")
	if err != nil {
		return nil, tlsFailure(host, err)
	}
	return conn, nil
}

// connect tries the allowed addresses of host in turn. If all fail it reports
// the first, as the later ones are often of a family that has no route here.
func (d *dialer) connect(ctx context.Context, host, port string) (net.Conn, error) {
	addrs, err := d.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	var first error
	for i, addr := range addrs {
		// Share out the time that is left, so a silent address cannot take it all.
		deadline, _ := ctx.Deadline()
		attempt, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(len(addrs)-i))
		conn, err := d.connectAddr(attempt, host, addr, port)
		cancel()
		if err == nil {
			return conn, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// connectAddr connects to one checked address of host, by proxy if there is one.
func (d *dialer) connectAddr(ctx context.Context, host string, addr netip.Addr, port string) (net.Conn, error) {
	name, address := net.JoinHostPort(host, port), net.JoinHostPort(addr.String(), port)
	// To a proxy, loopback would mean the proxy's own machine.
	if !addr.IsLoopback() {
		proxy, err := d.proxyFor(name)
		if err != nil {
			return nil, err
		}
		if proxy != nil {
			return d.tunnel(ctx, proxy, name, address)
		}
	}
	conn, err := d.dial(ctx, "tcp", address)
	if err != nil {
		return nil, connectFailure(name, err)
	}
	return conn, nil
}

func connectFailure(peer string, err error) *Error {
	switch {
	case isTimeout(err):
		return &Error{CodeTimeout, "connecting to " + peer + " took too long", err}
	case errors.Is(err, syscall.ECONNREFUSED):
		return &Error{CodeConnectFailed, peer + " refused the connection", err}
	default:
		return &Error{CodeConnectFailed, peer + " could not be reached", err}
	}
}
