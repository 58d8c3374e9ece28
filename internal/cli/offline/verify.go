package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/verify"
)

// Verify checks one file's signature against the signer that the user expects.
type Verify struct {
	File                  string   `arg:"" help:"The signed file, or its digest as sha256:HEX."`
	Bundle                string   `placeholder:"FILE" help:"The Sigstore bundle (default: the file's name plus .sigstore.json)."`
	CertificateIdentity   string   `placeholder:"SUBJECT" help:"The signer's exact email address or workflow URL."`
	CertificateOIDCIssuer string   `name:"certificate-oidc-issuer" placeholder:"URL" help:"The OIDC issuer that vouched for that identity."`
	Key                   string   `placeholder:"FILE" help:"The signer's PEM public key, instead of an identity."`
	TrustedRoot           []string `placeholder:"FILE" help:"A trusted_root.json to use instead of the public Sigstore root. Repeatable."`
	Offline               bool     `help:"Use the cached public Sigstore root, and never fetch it."`
	terminal.JSONFlag
}

// Run carries out the command.
func (c *Verify) Run(ctx context.Context, out *terminal.Printer) error {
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
	cfg := source.SigstoreConfig(c.TrustedRoot, out)
	cfg.Offline = c.Offline
	if want.Key {
		cfg.KeyFiles = []string{c.Key}
	}
	verifier, err := verify.New(cfg)
	if err != nil {
		return err
	}

	sig := verifier.VerifyFrom(ctx, want, artifact, bundle)
	if err := out.Result(c.JSONFlag, sig, func() { c.print(out, sig) }); err != nil {
		return err
	}
	if sig.Status != card.Valid {
		return terminal.ExitStatus(terminal.ExitNo)
	}
	return nil
}

func (c *Verify) expected() (verify.Expected, error) {
	want := verify.Expected{Issuer: c.CertificateOIDCIssuer, Subject: c.CertificateIdentity, Key: c.Key != ""}
	switch {
	case want.Key && (want.Issuer != "" || want.Subject != ""):
		return want, errors.New("give either --key or a certificate identity, not both")
	case !want.Key && (want.Issuer == "" || want.Subject == ""):
		return want, errors.New("anyone can sign, so say who should have: give --certificate-identity with --certificate-oidc-issuer, or --key")
	}
	return want, nil
}

func (c *Verify) artifact() (verify.Artifact, error) {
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
func (c *Verify) readBundle() ([]byte, error) {
	f, err := os.Open(cmp.Or(c.Bundle, c.File+crawler.BundleSuffix))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, verify.MaxBundleSize+1))
}

func (c *Verify) print(out *terminal.Printer, sig card.Signature) {
	if sig.Status != card.Valid {
		out.Linef("Not verified (%s): %s", sig.Status, sig.Problem)
		return
	}
	out.Linef("Verified %s", c.File)
	present.Signer(out, sig)
}
