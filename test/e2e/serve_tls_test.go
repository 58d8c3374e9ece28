package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// selfSigned returns a certificate for 127.0.0.1, and a client that trusts it alone.
func selfSigned(t *testing.T) (chain, key []byte, client *http.Client) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	noError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	noError(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	noError(t, err)
	chain, key = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	return chain, key, &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func TestTLSIsServedAndFollowsARenewal(t *testing.T) {
	t.Parallel()
	chain, key, client := selfSigned(t)
	chainFile, keyFile := tempFile(t, "tls.crt", chain), tempFile(t, "tls.key", key)
	in := serve(t, "--tls-cert", chainFile, "--tls-key", keyFile, "--sign-in-link")
	ctx, cancel := step(t)
	defer cancel()
	link, err := in.Await(ctx, regexp.MustCompile(`  (https://\S+)\n`))
	noError(t, err)
	resp, err := client.PostForm(link[1], nil)
	noError(t, err)
	resp.Body.Close()
	if cookies := resp.Cookies(); len(cookies) != 1 || !cookies[0].Secure || !strings.HasPrefix(cookies[0].Name, "__Host-") {
		t.Errorf("signing in set %v, want one secure cookie", cookies)
	}

	reach := func(client *http.Client) error {
		resp, err := client.Get(in.URL + "/healthz")
		if err == nil {
			resp.Body.Close()
		}
		return err
	}
	const nextCheck = 1100 * time.Millisecond
	chain, key, renewed := selfSigned(t)
	noError(t, os.WriteFile(chainFile, chain, 0o600))
	time.Sleep(nextCheck)
	noError(t, reach(client)) // half a renewal changes nothing
	noError(t, os.WriteFile(keyFile, key, 0o600))
	time.Sleep(nextCheck)
	noError(t, reach(renewed))
	output(in.Stop()).wantText(t, "keeping the last one")
}

func TestServeRefusesSettingsThatCannotWork(t *testing.T) {
	t.Parallel()
	missing := filepath.Join(t.TempDir(), "missing.pem")
	for phrase, flags := range map[string][]string{
		"both --tls-cert and --tls-key": {"--tls-cert", missing},
		"missing.pem":                   {"--tls-cert", missing, "--tls-key", missing},
		"must start with https":         {"--tls-cert", missing, "--tls-key", missing, "--public-url", "http://carded.example"},
		"--role serve":                  {"--crawl-workers", "0"},
		"--database-url":                {"--role", "crawl"},
		"openssl rand -hex 32":          {"--operator-token", "1234"},
		"need --oidc-issuer":            {"--oidc-client-id", "carded"},
	} {
		newCLI(t).run(t, exitError, append([]string{"serve", "--listen=127.0.0.1:0", "--data-dir", t.TempDir()}, flags...)...).wantText(t, phrase)
	}
}
