package main

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// farm is a set of TLS origins, each at its own loopback address. Each has a
// signed card, and a server that asks for sign-in.
type farm struct {
	authority *x509.Certificate
	key       *ecdsa.PrivateKey
	sigstore  *sigstoretest.Instance
	urls      []string

	mu sync.Mutex
	// requests are those since the last [farm.take], by origin, and first is when they began.
	requests map[string][]recorded
	first    time.Time
}

type recorded struct {
	method, path string
	header       http.Header
	body         []byte
}

// newFarm serves until the context ends.
func newFarm(ctx context.Context, size int) (f *farm, err error) {
	f = &farm{requests: map[string][]recorded{}}
	f.sigstore, err = sigstoretest.New()
	if err != nil {
		return nil, err
	}
	f.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	f.authority = &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	f.authority.Subject.CommonName = "bench"
	f.authority, err = f.issue(f.authority)
	if err != nil {
		return nil, err
	}
	for number := 0; number < size && err == nil; number++ {
		err = f.addOrigin(ctx, number)
	}
	return f, err
}

func (f *farm) issue(template *x509.Certificate) (*x509.Certificate, error) {
	template.NotAfter = time.Now().Add(time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, f.authority, f.key.Public(), f.key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func (f *farm) addOrigin(ctx context.Context, number int) error {
	ip := net.IPv4(127, 1, byte(number/250), byte(1+number%250))
	certificate, err := f.issue(&x509.Certificate{IPAddresses: []net.IP{ip}})
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", net.JoinHostPort(ip.String(), "0"), &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate.Raw}, PrivateKey: f.key}},
	})
	if err != nil {
		return err
	}
	s := sampleOf(number)
	s.site = "https://" + listener.Addr().String()
	f.urls = append(f.urls, s.site)
	document := s.card()
	bundle, err := f.sigstore.Sign(document, sigstoretest.GitHubWorkflow("example/server", "refs/heads/main"), time.Now())
	files := map[string][]byte{cardPath: document, cardPath + ".sigstore.json": bundle}
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.record(s.site, r)
		switch file, found := files[r.URL.Path]; {
		case found:
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, r.URL.Path, time.Time{}, bytes.NewReader(file))
		case r.URL.Path == "/mcp":
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends only when closed
	context.AfterFunc(ctx, func() { server.Close() })
	return err
}

func (f *farm) record(site string, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a replay sends as much as arrived
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.requests) == 0 {
		f.first = time.Now()
	}
	f.requests[site] = append(f.requests[site], recorded{r.Method, r.URL.RequestURI(), r.Header, body})
}

func (f *farm) take() (requests map[string][]recorded, first time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	requests, f.requests = f.requests, map[string][]recorded{}
	return requests, f.first
}

// replay makes an origin's requests again on a new connection, and only reads the answers.
func replay(ctx context.Context, roots *x509.CertPool, site string, requests []recorded) error {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	defer transport.CloseIdleConnections()
	for _, r := range requests {
		request, err := http.NewRequestWithContext(ctx, r.method, site+r.path, bytes.NewReader(r.body))
		if err != nil {
			return err
		}
		request.Header = r.header
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		if err = errors.Join(err, response.Body.Close()); err != nil {
			return err
		}
	}
	return nil
}
