package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/verify"
)

// verifyCmd checks one file's signature against the signer that the user expects.
type verifyCmd struct {
	File                  string   `arg:"" help:"The signed file, or its digest as sha256:HEX."`
	Bundle                string   `placeholder:"FILE" help:"The Sigstore bundle (default: the file's name plus .sigstore.json)."`
	CertificateIdentity   string   `placeholder:"SUBJECT" help:"The signer's exact email address or workflow URL."`
	CertificateOIDCIssuer string   `name:"certificate-oidc-issuer" placeholder:"URL" help:"The OIDC issuer that vouched for that identity."`
	Key                   string   `placeholder:"FILE" help:"The signer's PEM public key, instead of an identity."`
	TrustedRoot           []string `placeholder:"FILE" help:"A trusted_root.json to use instead of the public Sigstore root. Repeatable."`
	Offline               bool     `help:"Use the cached public Sigstore root, and never fetch it."`
	jsonFlag
}

func (c *verifyCmd) Run(ctx context.Context, out *printer) error {
	want, err := c.expected()
	if err != nil {
		return err
	}
	artifact, err := c.artifact()
	if err != nil {
		return err
	}
	bundle, err := c.readBundle()
	if err != nil {
		return fmt.Errorf("read bundle: %w", err)
	}
	cfg := sigstoreConfig(c.TrustedRoot, out)
	cfg.Offline = c.Offline
	if want.Key {
		cfg.KeyFiles = []string{c.Key}
	}
	verifier, err := verify.New(cfg)
	if err != nil {
		return err
	}

	sig := verifier.VerifyFrom(ctx, want, artifact, bundle)
	if err := out.result(c.jsonFlag, sig, func() { c.print(out, sig) }); err != nil {
		return err
	}
	if sig.Status != card.Valid {
		return exitStatus(exitNo)
	}
	return nil
}

// sigstoreConfig trusts the given roots, or with none the public one.
func sigstoreConfig(rootFiles []string, out *printer) verify.Config {
	return verify.Config{
		RootFiles: rootFiles,
		CacheDir:  cacheDir(),
		Logger:    slog.New(slog.NewTextHandler(out.err, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
}

func (c *verifyCmd) expected() (verify.Expected, error) {
	want := verify.Expected{Issuer: c.CertificateOIDCIssuer, Subject: c.CertificateIdentity, Key: c.Key != ""}
	switch {
	case want.Key && (want.Issuer != "" || want.Subject != ""):
		return want, errors.New("give either --key or a certificate identity, not both")
	case !want.Key && (want.Issuer == "" || want.Subject == ""):
		return want, errors.New("anyone can sign, so say who should have: give --certificate-identity with --certificate-oidc-issuer, or --key")
	}
	return want, nil
}

func (c *verifyCmd) artifact() (verify.Artifact, error) {
	if !strings.HasPrefix(c.File, verify.DigestPrefix) {
		content, err := os.ReadFile(c.File)
		return verify.Document(content), err
	}
	if c.Bundle == "" {
		return verify.Artifact{}, errors.New("a digest needs --bundle")
	}
	return verify.ParseDigest(c.File)
}

// readBundle stops one byte past the limit, which is enough to be refused.
func (c *verifyCmd) readBundle() ([]byte, error) {
	f, err := os.Open(cmp.Or(c.Bundle, c.File+crawler.BundleSuffix))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, verify.MaxBundleSize+1))
}

func (c *verifyCmd) print(out *printer, sig card.Signature) {
	if sig.Status != card.Valid {
		out.linef("Not verified (%s): %s", sig.Status, sig.Problem)
		return
	}
	out.linef("Verified %s", c.File)
	printSignerDetails(out, sig)
}

func printSignerDetails(out *printer, sig card.Signature) {
	for _, detail := range []struct{ label, value string }{
		{"Signer", sig.String()},
		{"Repository", sig.Repository},
		{"Ref", sig.Ref},
		{"Commit", sig.Commit},
		{"Signed at", sig.SignedAt.Format(time.RFC3339)},
	} {
		if detail.value != "" {
			out.linef("  %-10s  %s", detail.label, detail.value)
		}
	}
	if sig.LogIndex != nil {
		out.linef("  %-10s  %d", "Log index", *sig.LogIndex)
	}
}
