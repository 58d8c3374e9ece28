package verify_test

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/verify"
)

// A deployment is a test instance on loopback, at which release signs.
type deployment struct {
	*sigstoretest.Services
	kit    *sigstoretest.Instance
	config []byte
}

func deploy(t *testing.T, without sigstoretest.Service) *deployment {
	kit := must(sigstoretest.New()).Without(without)
	server := must(kit.Serve(release))
	t.Cleanup(server.Close)
	return &deployment{Services: server, kit: kit, config: server.SigningConfig()}
}

// replace has a handler take the place of the service at path.
func (d *deployment) replace(t *testing.T, path string, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	d.config = bytes.Replace(d.config, []byte(d.URL+path), []byte(server.URL), 1)
}

func (d *deployment) open(t *testing.T) (*verify.Instance, error) {
	return verify.OpenInstance(t.Context(), verify.Config{RootFiles: []string{tempFile(t, d.kit.TrustedRoot())}}, tempFile(t, d.config))
}

func (d *deployment) token() verify.Token { return must(verify.ParseToken(must(d.Token()))) }

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func TestSign(t *testing.T) {
	for name, without := range map[string]sigstoretest.Service{
		"every service":   0,
		"only timestamps": sigstoretest.TransparencyLog | sigstoretest.CertificateLog,
		"no timestamps":   sigstoretest.TimestampAuthority,
	} {
		t.Run(name, func(t *testing.T) {
			d := deploy(t, without)
			signed := must(must(d.open(t)).Sign(t.Context(), document, d.token()))
			got := trusting(t, d.kit).Verify(t.Context(), document, signed.Bundle)
			wantValid(t, got)
			if got.Subject != release.Subject || got.Signer != signed.Signature.Signer {
				t.Errorf("signed by %v, reported as %v", got.Signer, signed.Signature.Signer)
			}
		})
	}
}

func TestSignWithKey(t *testing.T) {
	d := deploy(t, 0)
	instance := must(d.open(t))
	pkcs8 := func(key crypto.Signer) []byte { return must(cryptoutils.MarshalPrivateKeyToPEM(key)) }
	p256, p384 := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))
	edwards, rsa2048 := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), must(rsa.GenerateKey(rand.Reader, 2048))
	openSSL := slices.Concat(cryptoutils.PEMEncode("EC PARAMETERS", []byte("curve")),
		cryptoutils.PEMEncode("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(p256))))
	for _, tt := range []struct {
		name string
		key  crypto.Signer
		file []byte
	}{
		{"P-256", p256, pkcs8(p256)},
		{"P-256 from openssl ecparam", p256, openSSL},
		{"P-384", p384, pkcs8(p384)},
		{"Ed25519", edwards, pkcs8(edwards)},
		{"RSA", rsa2048, pkcs8(rsa2048)},
	} {
		t.Run(tt.name, func(t *testing.T) {
			key := must(verify.ParsePrivateKey(tt.file, func() ([]byte, error) { return nil, errors.New("asked for a password") }))
			signed := must(instance.SignWithKey(t.Context(), document, key))
			v := must(verify.New(verify.Config{
				RootFiles: []string{tempFile(t, d.kit.TrustedRoot())},
				KeyFiles:  []string{tempFile(t, must(cryptoutils.MarshalPublicKeyToPEM(tt.key.Public())))},
			}))
			wantValid(t, v.Verify(t.Context(), document, signed.Bundle))
		})
	}
}

func TestPublicInstanceComesByTUF(t *testing.T) {
	d := deploy(t, 0)
	outdated, _ := newInstance()
	m := newMirror(outdated)
	cfg := m.serve(t)
	_, err := verify.OpenInstance(t.Context(), cfg, "")
	wantError(t, err, "fetch the public signing config")

	// The root that was cached just now must not be the one that is used.
	m.change(func() { m.signingConfig = d.config })
	m.publish(d.kit.TrustedRoot())
	signed := must(must(verify.OpenInstance(t.Context(), cfg, "")).Sign(t.Context(), document, d.token()))

	m.goDown()
	wantValid(t, must(verify.New(cfg)).Verify(t.Context(), document, signed.Bundle))
	_, err = verify.OpenInstance(t.Context(), cfg, "")
	wantError(t, err, "fetch the public Sigstore root")
}

func TestPrivateInstanceBorrowsNothingPublic(t *testing.T) {
	d := deploy(t, 0)
	m := newMirror(d.kit.TrustedRoot())
	cfg, config := m.serve(t), tempFile(t, d.config)
	_, err := verify.OpenInstance(t.Context(), cfg, config)
	wantError(t, err, "needs both")

	cfg.RootFiles = []string{tempFile(t, d.kit.TrustedRoot())}
	_, err = verify.OpenInstance(t.Context(), cfg, "")
	wantError(t, err, "needs both")
	must(must(verify.OpenInstance(t.Context(), cfg, config)).Sign(t.Context(), document, d.token()))
	wantRequests(t, m, 0)
}

func TestUnusableSigningConfig(t *testing.T) {
	const start = `{"mediaType":"application/vnd.dev.sigstore.signingconfig.v0.2+json"`
	d := deploy(t, 0)
	log := `,"rekorTlogUrls":[{"url":"` + d.URL + sigstoretest.LogPath + `","majorApiVersion":`
	for config, want := range map[string]string{
		"":                   "signing config",
		start + "}":          "time of signing",
		start + log + "2}]}": "time of signing",
		start + log + "9}]}": "transparency logs",
	} {
		d.config = []byte(config)
		_, err := d.open(t)
		wantError(t, err, want)
	}

	d.config = []byte(start + log + "1}]}")
	_, err := must(d.open(t)).Sign(t.Context(), document, d.token())
	wantError(t, err, "only a key can sign")
	_, err = must(d.open(t)).SignIn(t.Context(), verify.Audience, nil)
	wantError(t, err, "no OIDC issuer")
}

func TestSignReportsFailingService(t *testing.T) {
	for _, path := range []string{sigstoretest.AuthorityPath, sigstoretest.TimestampPath, sigstoretest.LogPath} {
		t.Run(path, func(t *testing.T) {
			t.Parallel() // each waits before it tries again
			d := deploy(t, 0)
			jwt := must(d.Token())
			d.replace(t, path, func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "no capacity for "+jwt, http.StatusServiceUnavailable)
			})
			_, err := must(d.open(t)).Sign(t.Context(), document, must(verify.ParseToken(jwt)))
			wantError(t, err, "503: no capacity for [redacted].[redacted].[redacted]")
		})
	}
}

func TestSignRefusesWhatTheRootWould(t *testing.T) {
	d := deploy(t, sigstoretest.TransparencyLog)
	d.kit = must(sigstoretest.New())
	_, err := must(d.open(t)).Sign(t.Context(), document, d.token())
	wantError(t, err, "does not verify under the trusted root")
}

func TestSignStopsWhenCancelled(t *testing.T) {
	d := deploy(t, 0)
	ctx, cancel := context.WithCancel(t.Context())
	d.replace(t, sigstoretest.AuthorityPath, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then is the client's leaving noticed
		cancel()
		<-r.Context().Done()
	})
	if _, err := must(d.open(t)).Sign(ctx, document, d.token()); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
