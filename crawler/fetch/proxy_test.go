package fetch

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

const proxyAddress = privateIP + ":3128"

// connectProxy makes tunnels within f for user:secret.
func connectProxy(f *fakeNet) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpzZWNyZXQ=" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := f.dial(r.Context(), "tcp", r.Host)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}
}

func TestProxyFromEnvironment(t *testing.T) {
	for _, name := range []string{"https_proxy", "HTTPS_PROXY"} {
		t.Setenv(name, "http://user:secret@"+proxyAddress)
	}
	for _, name := range []string{"no_proxy", "NO_PROXY"} {
		t.Setenv(name, "direct.example.com")
	}
	f := newFakeNet()
	f.route(proxyAddress, serve(t, connectProxy(f)))
	f.host(t, "example.com", publicIP, hello)
	f.host(t, "direct.example.com", publicIP2, hello)
	f.name("proxy.example.com", privateIP)
	cfg := f.config(t, "public")
	cfg.Proxy = nil
	c := New(cfg)

	mustGet(t, c, Request{URL: "https://example.com"})
	mustGet(t, c, Request{URL: "https://direct.example.com"})
	for _, u := range []string{"https://proxy.example.com:3128", "https://" + proxyAddress, "http://" + proxyAddress} {
		if _, err := c.Get(t.Context(), Request{URL: u}); codeOf(err) != CodeAddressBlocked {
			t.Errorf("Get(%s) = %v, want it blocked", u, err)
		}
	}
	// The second dial is the proxy's: it was given the address, not the name.
	f.wantDials(t, proxyAddress, publicIP+":443", publicIP2+":443")
}

func TestHTTPSProxy(t *testing.T) {
	f := newFakeNet()
	proxy := httptest.NewTLSServer(connectProxy(f))
	defer proxy.Close()
	f.route("proxy.example.com:443", proxy)
	f.host(t, "example.com", publicIP, hello)
	cfg := f.config(t, "public")
	cfg.Proxy = http.ProxyURL(mustURL(t, "https://user:secret@proxy.example.com"))

	mustGet(t, New(cfg), Request{URL: "https://example.com"})
	f.wantDials(t, "proxy.example.com:443", publicIP+":443")
}

func TestProxyFailures(t *testing.T) {
	for proxy, phrase := range map[string]string{
		"http://user:wrong@" + proxyAddress: "status 407",
		"http://user:secret@" + privateIP:   "the proxy could not be reached",
		"socks5://" + proxyAddress:          "http or https",
	} {
		f := newFakeNet()
		f.route(proxyAddress, serve(t, connectProxy(f)))
		f.host(t, "example.com", publicIP, hello)
		cfg := f.config(t, "public")
		cfg.Proxy = http.ProxyURL(mustURL(t, proxy))

		_, err := New(cfg).Get(t.Context(), Request{URL: "https://example.com"})
		wantFailure(t, err, CodeConnectFailed, phrase)
	}
}

func TestSilentProxy(t *testing.T) {
	f := newFakeNet()
	f.route(proxyAddress, serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()

	_, err := newDialer(f.config(t, "public")).tunnel(ctx, mustURL(t, "http://"+proxyAddress), "example.com:443", publicIP+":443")
	wantFailure(t, err, CodeTimeout, "the proxy")
}
