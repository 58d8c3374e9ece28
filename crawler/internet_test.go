package crawler_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/test/testkit/site"
)

// These exist only in an internet's resolver, and are never dialled.
const (
	publicIP    = "93.184.216.34"
	privateIP   = "10.1.2.3"
	privateHost = "intranet.acme.example"
)

// An internet gives loopback sites real host names, behind HTTPS from a private
// authority. The only sockets that it opens are to those sites.
type internet struct {
	t     *testing.T
	sites map[string]*site.Site
	front *httptest.Server
}

func newInternet(t *testing.T, hosts ...string) *internet {
	in := &internet{t: t, sites: map[string]*site.Site{}}
	for _, host := range hosts {
		in.sites[host] = newSite(t)
	}
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: hosts, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, public, private))

	in.front = httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.SetURL(must(url.Parse(in.sites[r.In.Host].URL))) },
		ErrorLog: log.New(io.Discard, "", 0),
	})
	in.front.Config.ErrorLog = log.New(io.Discard, "", 0)
	in.front.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	in.front.StartTLS()
	t.Cleanup(in.front.Close)
	return in
}

func (in *internet) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	switch {
	case host == privateHost:
		return []netip.Addr{netip.MustParseAddr(privateIP)}, nil
	case in.sites[host] != nil:
		return []netip.Addr{netip.MustParseAddr(publicIP)}, nil
	}
	return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
}

// dial fails the test if the guard lets any other address through.
func (in *internet) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if address != net.JoinHostPort(publicIP, "443") {
		in.t.Errorf("the crawler tried to dial %s", address)
		return nil, errors.New("no route")
	}
	return new(net.Dialer).DialContext(ctx, network, in.front.Listener.Addr().String())
}

func (in *internet) watch(origin string) *watch {
	roots := x509.NewCertPool()
	roots.AddCert(in.front.Certificate())
	return watchVia(in.t, fetch.Config{RootCAs: roots, Resolver: in, Dial: in.dial, Proxy: http.ProxyURL(nil)}, origin)
}
