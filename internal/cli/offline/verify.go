package offline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/verify"
)

// Verify checks one file's signature against the signer that the user expects.
type Verify struct {
	File                  string   `arg:"" help:"The signed file, or its digest as sha256:HEX."`
	Bundle                string   `placeholder:"FILE" help:"The Sigstore bundle (default: the file's name plus .sigstore.json)."`
	Package               string   `placeholder:"PURL" env:"-" help:"The release that the file is of, such as pkg:npm/NAME@1.2.3. The bundle is then its provenance, as its index serves it."`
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
	check, err := c.check(want)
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

	sig := check(ctx, verifier, bundle)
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

// A check verifies a bundle against the file.
type check func(context.Context, *verify.Verifier, []byte) card.Signature

func (c *Verify) check(want verify.Expected) (check, error) {
	if c.Package == "" {
		artifact, err := c.artifact()
		return func(ctx context.Context, v *verify.Verifier, bundle []byte) card.Signature {
			return v.VerifyFrom(ctx, want, artifact, bundle)
		}, err
	}
	release, err := launch.ParsePackage(c.Package)
	switch {
	case err != nil || !release.Pinned():
		return nil, errors.New("--package takes one release, such as pkg:npm/NAME@1.2.3")
	case c.Bundle == "":
		return nil, errors.New("--package needs --bundle")
	}
	digest, err := c.releaseDigest(release)
	return func(ctx context.Context, v *verify.Verifier, bundle []byte) card.Signature {
		return v.VerifyProvenanceFrom(ctx, want, release, card.File{Digest: digest}, bundle)
	}, err
}

// releaseDigest also takes a digest as npm writes it, which is sha512-BASE64.
func (c *Verify) releaseDigest(release launch.Package) (string, error) {
	if strings.HasPrefix(c.File, verify.DigestPrefix) || strings.HasPrefix(c.File, "sha512:") {
		return c.File, nil
	}
	if encoded, ok := strings.CutPrefix(c.File, "sha512-"); ok {
		if sum, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return fmt.Sprintf("sha512:%x", sum), nil
		}
	}
	content, err := os.ReadFile(c.File)
	if release.Type() == packageurl.TypeNPM {
		return fmt.Sprintf("sha512:%x", sha512.Sum512(content)), err
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(content)), err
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
		out.Linef("Not verified (%s): %s", sig.Status, cmp.Or(sig.Problem, "the bundle holds no provenance"))
		return
	}
	out.Linef("Verified %s", c.File)
	present.Signer(out, sig)
}
