package fetch

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/net/http/httpproxy"
)

// theProxy stands for the proxy in messages. Its address is the operator's
// business, and its URL may hold a password.
const theProxy = "the proxy"

// proxyFromEnvironment is [http.ProxyFromEnvironment], but reads the variables
// now rather than once per process.
func proxyFromEnvironment() func(*http.Request) (*url.URL, error) {
	pick := httpproxy.FromEnvironment().ProxyFunc()
	return func(req *http.Request) (*url.URL, error) { return pick(req.URL) }
}

// proxyFor returns the proxy for hostPort, or nil for a direct connection.
func (d *dialer) proxyFor(hostPort string) (*url.URL, error) {
	proxy, err := d.proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: hostPort}, Host: hostPort, Header: http.Header{}})
	if err != nil || (proxy != nil && defaultPorts[proxy.Scheme] == "") {
		return nil, &Error{CodeConnectFailed, "the proxy setting is not a valid http or https URL", err}
	}
	return proxy, nil
}

// tunnel connects through proxy to address, a checked IP address and port, which
// messages call name. net/http would send the proxy the name to resolve afresh.
func (d *dialer) tunnel(ctx context.Context, proxy *url.URL, name, address string) (net.Conn, error) {
	port := cmp.Or(proxy.Port(), defaultPorts[proxy.Scheme])
	conn, err := d.dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), port))
	if err != nil {
		return nil, connectFailure(theProxy, err)
	}
	if proxy.Scheme == "https" {
		conn, err = d.handshake(ctx, conn, proxy.Hostname())
		if err != nil {
			return nil, tlsFailure(theProxy, err)
		}
	}

	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	status, err := requestTunnel(conn, proxy.User, address)
	if !stop() {
		err = ctx.Err()
	}
	if err == nil && status/100 == 2 {
		return conn, nil
	}
	_ = conn.Close()
	if err != nil {
		return nil, connectFailure(name+" by way of "+theProxy, err)
	}
	return nil, &Error{Code: CodeConnectFailed, Message: theProxy + " refused a tunnel to " + name + " with status " + strconv.Itoa(status)}
}

// requestTunnel sends CONNECT and returns the status of the answer.
func requestTunnel(conn net.Conn, user *url.Userinfo, address string) (int, error) {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return 0, err
	}
	// Dropping the buffer loses nothing, since in TLS the client speaks first.
	resp, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeaderBytes)), req) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, nil
}
