package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// revocationFlags say what to deny, and why.
type revocationFlags struct {
	Target      string `arg:"" optional:"" help:"An endpoint's URL, a server's id or name, an origin's id, a digest or a package URL."`
	Reason      string `help:"Why. Hosts see it, and one for every organisation is public."`
	Note        string `help:"Why, for the audit trail. Hosts and other organisations never see it."`
	WholeOrigin bool   `help:"Revoke the URL's whole site: every address on it, and every server registered there."`

	SignerIssuer     string    `group:"Revoke a signer" placeholder:"URL" help:"Its OIDC issuer."`
	SignerRepository string    `group:"Revoke a signer" placeholder:"URL" help:"Its repository; * matches inside one path segment."`
	SignerSubject    string    `group:"Revoke a signer" placeholder:"SUBJECT" help:"Or its subject, such as an email address."`
	SignerKey        string    `group:"Revoke a signer" placeholder:"sha256:HEX" help:"Or its key."`
	Since            time.Time `group:"Revoke a signer" placeholder:"TIME" help:"Only what it signed from this RFC 3339 time on."`
	remote.Flags
}

// Validate insists on a reason or a note.
func (c *revocationFlags) Validate() error { return cli.NeedWhy(c.Note, c.Reason) }

// Revoke is `carded revoke`.
type Revoke struct{ revocationFlags }

// Help is the detail in the command's --help.
func (*Revoke) Help() string {
	return "An operator's revocation holds for every organisation, unless --org or CARDED_ORG names one; --org= overrides the variable."
}

// Run carries out the command.
func (c *Revoke) Run(ctx context.Context, out *terminal.Printer) error {
	target, err := c.target(ctx, c.serverID)
	if err != nil {
		return err
	}
	revocation, err := c.Client().Revoke(ctx, v1.RevocationRequest{Target: target, Reason: c.Reason, Note: c.Note})
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, revocation, func() {
		present.Revocation(out, "Revoked", revocation)
		sayWhoRan(ctx, out, c.Client(), revocation.ID)
	})
}

// serverID keeps an organisation's private listing out of a revocation for all.
func (c *Revoke) serverID(ctx context.Context, reference string) (string, error) {
	org, err := c.Client().OwnOrg(ctx)
	switch {
	case err != nil:
		return "", err
	case org != "":
		return c.ServerID(ctx, reference)
	}
	id, err := c.PublicServerID(ctx, reference)
	if err != nil {
		if caller, _ := c.Client().Caller(ctx); caller.Role == v1.Publisher { // otherwise the first error says enough
			return "", fmt.Errorf("a publisher's token cannot look a server up by name: give its id (srv_…), which `carded crawl %s` prints, or its endpoint's URL", caller.OriginID)
		}
	}
	return id, err
}

// Block is `carded block`.
type Block struct{ revocationFlags }

// Run carries out the command.
func (c *Block) Run(ctx context.Context, out *terminal.Printer) error {
	target, err := c.target(ctx, c.ServerID)
	if err != nil {
		return err
	}
	block, err := c.Client().Block(ctx, v1.RevocationRequest{Target: target, Reason: c.Reason, Note: c.Note})
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, block, func() {
		present.Revocation(out, "Blocked", block)
		sayWhoRan(ctx, out, c.Client(), block.ID)
	})
}

func (c *revocationFlags) target(ctx context.Context, serverID func(context.Context, string) (string, error)) (trust.Target, error) {
	target := trust.Target{Since: c.Since}
	signer := trust.SignerPattern{Issuer: c.SignerIssuer, Repository: c.SignerRepository, Subject: c.SignerSubject, Key: c.SignerKey}
	if signer != (trust.SignerPattern{}) {
		target.Signer = &signer
	}
	switch {
	case c.Target == "" && target.Signer == nil:
		return target, errors.New("name what to revoke, or a signer")
	case c.Target == "":
	case c.WholeOrigin || strings.HasPrefix(c.Target, "ori_"):
		target.Origin = c.Target
	case strings.HasPrefix(c.Target, "pkg:"):
		target.Package = c.Target
	case strings.Contains(c.Target, "://"):
		target.Endpoint = c.Target
	case strings.Contains(c.Target, ":sha256:"):
		err := target.Digest.UnmarshalText([]byte(c.Target))
		return target, err
	default:
		id, err := serverID(ctx, c.Target)
		target.ServerID = id
		return target, err
	}
	return target, nil
}

// Revocations is `carded revocations`.
type Revocations struct {
	Lifted bool `help:"Include the lifted ones."`
	remote.Flags
}

// Run carries out the command.
func (c *Revocations) Run(ctx context.Context, out *terminal.Printer) error {
	list, err := c.Client().Revocations(ctx, c.Lifted)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, list, func() {
		rows := [][]string{{"ID", "TARGET", "FOR", "REVOKED", "LIFTED", "REASON"}}
		for _, r := range list.Revocations {
			lifted := terminal.Timestamp(r.LiftedAt)
			if lifting, known := list.Liftings[r.ID]; known {
				lifted += strings.TrimSuffix(" by "+lifting.By+": "+lifting.Why, ": ")
			}
			rows = append(rows, []string{r.ID, r.String(), cmp.Or(r.Org, "all"), terminal.Timestamp(r.RevokedAt), lifted, r.Reason})
		}
		out.Table(rows)
	})
}

// Lift is `carded lift`.
type Lift struct {
	ID     string `arg:"" help:"The revocation."`
	Reason string `help:"Why. The admins of every organisation that it held for see it."`
	Note   string `help:"Why, for the audit trail. Hosts and other organisations never see it."`
	remote.Flags
}

// Validate insists on a reason or a note.
func (c *Lift) Validate() error { return cli.NeedWhy(c.Note, c.Reason) }

// Run carries out the command.
func (c *Lift) Run(ctx context.Context, out *terminal.Printer) error {
	revocation, err := c.Client().Lift(ctx, c.ID, v1.LiftRequest{Reason: c.Reason, Note: c.Note})
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, revocation, func() { present.Lifting(out, revocation) })
}
