package publisher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/verify"
)

// Sign signs a card, and writes the bundle where crawlers look for it.
type Sign struct {
	File          string   `arg:"" help:"The card, exactly as it will be served."`
	Bundle        string   `placeholder:"FILE" help:"Where to write the Sigstore bundle (default: the card's name plus .sigstore.json)."`
	IdentityToken string   `placeholder:"TOKEN" help:"An OIDC token for the audience sigstore, or a file that holds one (default: GitHub Actions' token, or else a browser sign-in)."`
	Key           string   `placeholder:"FILE" help:"A PEM private key to sign with, instead of an identity. Its password, if any, comes from CARDED_KEY_PASSWORD, COSIGN_PASSWORD or a prompt."`
	SigningConfig string   `placeholder:"FILE" help:"The signing config of a private Sigstore instance. Needs --trusted-root."`
	TrustedRoot   []string `placeholder:"FILE" help:"That instance's trusted_root.json."`
	OIDCClientID  string   `name:"oidc-client-id" env:"CARDED_SIGN_OIDC_CLIENT_ID" placeholder:"ID" default:"sigstore" help:"The client id for a browser sign-in."`
	Yes           bool     `short:"y" help:"Do not ask before publishing to the public log."`
	terminal.JSONFlag
}

type signResult struct {
	File      string         `json:"file"`
	Bundle    string         `json:"bundle"`
	Signature card.Signature `json:"signature"`
}

// Run makes every check that it can before it signs, since a log entry cannot
// be taken back.
func (c *Sign) Run(ctx context.Context, out *terminal.Printer) error {
	document, err := os.ReadFile(c.File)
	if err != nil {
		return err
	}
	endpoints, err := c.vouchedEndpoints(document, out)
	if err != nil {
		return err
	}
	result := signResult{File: c.File, Bundle: cmp.Or(c.Bundle, c.File+crawler.BundleSuffix)}
	if err := c.checkDestination(result.Bundle); err != nil {
		return err
	}
	sign, err := c.signingMethod(ctx, out)
	if err != nil {
		return err
	}
	if !c.mayPublish(out) {
		out.Warnf("Nothing was signed.")
		return terminal.ExitStatus(terminal.ExitNo)
	}
	instance, err := verify.OpenInstance(ctx, source.SigstoreConfig(c.TrustedRoot, out), c.SigningConfig)
	if err != nil {
		return err
	}
	signed, err := sign(instance, document)
	if err != nil {
		return fmt.Errorf("sign %s: %w", c.File, err)
	}
	// A web server has to read it, and it holds no secret.
	if err := textfile.Write(result.Bundle, signed.Bundle, 0o644); err != nil {
		return fmt.Errorf("write bundle: %w", err)
	}

	result.Signature = signed.Signature
	result.Signature.Endpoints = endpoints
	return out.Result(c.JSONFlag, result, func() { c.print(out, result) })
}

// vouchedEndpoints returns the addresses that a signature on document would
// vouch for, as a registry will read it, and warns if there are none.
func (c *Sign) vouchedEndpoints(document []byte, out *terminal.Printer) ([]string, error) {
	reading, err := card.Read("", source.PlaceholderSite+"/", document)
	if err != nil {
		return nil, fmt.Errorf("%s is not a card that a registry can read: %w", c.File, err)
	}
	var endpoints []string
	for _, listing := range reading.Listings {
		for _, sig := range listing.WithSignature(card.Signature{Status: card.Valid}).Signatures {
			endpoints = append(endpoints, sig.Endpoints...)
		}
	}
	switch {
	case len(reading.Listings) == 0:
		out.Warnf("warning: %s describes no MCP server, so a registry will not look for its signature. If it points to a card, sign that card.", c.File)
	case len(endpoints) == 0:
		out.Warnf("warning: %s has no absolute endpoint URL, so its signature vouches for no address.", c.File)
	}
	slices.Sort(endpoints)
	return slices.Compact(endpoints), nil
}

func (c *Sign) checkDestination(bundle string) error {
	existing, err := os.Stat(bundle)
	if errors.Is(err, os.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(bundle))
	} else if err == nil && !existing.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", bundle)
	}
	if err != nil {
		return fmt.Errorf("cannot write the bundle: %w", err)
	}
	for _, input := range append([]string{c.File, c.Key, c.SigningConfig}, c.TrustedRoot...) {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, existing) {
			return fmt.Errorf("the bundle would overwrite %s", input)
		}
	}
	return nil
}

// mayPublish says what the public instance is about to publish, and asks if there
// is someone to ask.
func (c *Sign) mayPublish(out *terminal.Printer) bool {
	if c.SigningConfig != "" || len(c.TrustedRoot) > 0 {
		return true
	}
	who := "your identity (your email address, or in CI the repository and workflow, even private ones)"
	if c.Key != "" {
		who = "your public key"
	}
	out.Warnf("Signing publishes %s and the card's hash in Sigstore's public log.", who)
	out.Warnf("Anyone can read that log, and nothing can ever be removed from it.")
	return c.Yes || !out.Interactive() || out.Confirm("Go on?")
}

func (c *Sign) print(out *terminal.Printer, result signResult) {
	sig := result.Signature
	out.Linef("Signed %s", result.File)
	present.Signer(out, sig)
	out.Linef("")
	out.Linef("Publish %s with the card, at the card's URL plus %s.", result.Bundle, crawler.BundleSuffix)
	out.Linef("Sign again whenever a byte of the card changes.")

	check := []string{"carded", "verify", result.File}
	if c.Bundle != "" {
		check = append(check, "--bundle", c.Bundle)
	}
	for _, root := range c.TrustedRoot {
		check = append(check, "--trusted-root", root)
	}
	if sig.Key != "" {
		out.Linef("Give registries your public key, for their --trusted-key.")
		check = append(check, "--key", "PUBLIC_KEY_FILE")
	} else {
		check = append(check, "--certificate-identity", sig.Subject, "--certificate-oidc-issuer", sig.Issuer)
	}
	out.Linef("To check it:")
	out.Linef("  %s", shellquote.Join(check...))
}
