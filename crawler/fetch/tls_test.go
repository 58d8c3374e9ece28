package fetch

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func TestTLSFailures(t *testing.T) {
	f := newFakeNet()
	f.host(t, "example.com", publicIP, hello)
	f.name("other.test", publicIP)
	f.route(publicIP+":80", serve(t, hello))
	cfg := f.config(t, "public")

	_, err := New(cfg).Get(t.Context(), Request{URL: "https://other.test"})
	wantFailure(t, err, CodeTLSFailed, "another name")
	_, err = New(cfg).Get(t.Context(), Request{URL: "https://example.com:80"})
	wantFailure(t, err, CodeTLSFailed, "does not speak TLS")
	cfg.RootCAs = x509.NewCertPool()
	_, err = New(cfg).Get(t.Context(), Request{URL: "https://example.com"})
	wantFailure(t, err, CodeTLSFailed, "unknown authority")
}

func TestLoadRootCAs(t *testing.T) {
	s := serveTLS(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) })
	file := filepath.Join(t.TempDir(), "ca.pem")
	load := func(content []byte) (*x509.CertPool, error) {
		if err := os.WriteFile(file, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return LoadRootCAs([]string{file})
	}

	if _, err := LoadRootCAs([]string{file}); err == nil {
		t.Error("a missing file was accepted")
	}
	if _, err := load([]byte("not PEM")); err == nil {
		t.Error("a file without a certificate was accepted")
	}
	roots, err := load(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	if err != nil {
		t.Fatal(err)
	}
	if got := mustGet(t, loopbackClient(t, Config{RootCAs: roots}), Request{URL: s.URL}); string(got.Body) != "HTTP/2.0" {
		t.Errorf("spoke %s, want HTTP/2.0", got.Body)
	}
}
