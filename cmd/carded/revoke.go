package main

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

// revocationFlags say what to deny, and why.
type revocationFlags struct {
	Target      string `arg:"" optional:"" help:"An endpoint's URL, a server's id or name, an origin's id, a digest or a package URL."`
	Reason      string `required:"" help:"Why. Hosts see it, and one for every organisation is public."`
	WholeOrigin bool   `help:"The URL is an origin: revoke all that it ever listed."`

	SignerIssuer     string    `group:"Revoke a signer" placeholder:"URL" help:"Its OIDC issuer."`
	SignerRepository string    `group:"Revoke a signer" placeholder:"URL" help:"Its repository; * matches inside one path segment."`
	SignerSubject    string    `group:"Revoke a signer" placeholder:"SUBJECT" help:"Or its subject, such as an email address."`
	SignerKey        string    `group:"Revoke a signer" placeholder:"sha256:HEX" help:"Or its key."`
	Since            time.Time `group:"Revoke a signer" placeholder:"TIME" help:"Only what it signed from this RFC 3339 time on."`
	clientFlags
}

type revokeCmd struct{ revocationFlags }

// Help is the detail in the command's --help.
func (*revokeCmd) Help() string {
	return "An operator's revocation holds for every organisation, unless --org or CARDED_ORG names one; --org= overrides the variable."
}

func (c *revokeCmd) Run(ctx context.Context, out *printer) error {
	path, err := c.inOrgOrAll(ctx, "/revocations")
	if err != nil {
		return err
	}
	target, err := c.target(ctx)
	if err != nil {
		return err
	}
	revocation, err := post[trust.Revocation](ctx, &c.clientFlags, path, v1.RevocationRequest{Target: target, Reason: c.Reason})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, revocation, func() { out.revocation("Revoked", revocation) })
}

type blockCmd struct{ revocationFlags }

func (c *blockCmd) Run(ctx context.Context, out *printer) error {
	target, err := c.target(ctx)
	if err != nil {
		return err
	}
	block, err := c.block(ctx, v1.RevocationRequest{Target: target, Reason: c.Reason})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, block, func() { out.revocation("Blocked", block) })
}

// block revokes in one organisation, whoever asks.
func (f *clientFlags) block(ctx context.Context, request v1.RevocationRequest) (trust.Revocation, error) {
	return postInOrg[trust.Revocation](ctx, f, "/revocations", request)
}

func (p *printer) revocation(verb string, r trust.Revocation) {
	p.linef("%s the %s for %s, as %s.", verb, r.Target, cmp.Or(r.Org, "every organisation"), r.ID)
	p.lines("  covers ", r.Addresses)
}

func (c *revocationFlags) target(ctx context.Context) (trust.Target, error) {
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
		id, err := c.serverID(ctx, c.Target)
		target.ServerID = id
		return target, err
	}
	return target, nil
}

type revocationsCmd struct {
	Lifted bool `help:"Include the lifted ones."`
	clientFlags
}

func (c *revocationsCmd) Run(ctx context.Context, out *printer) error {
	var list v1.RevocationList
	err := pagesInOrg(ctx, &c.clientFlags, "/revocations", url.Values{"lifted": {strconv.FormatBool(c.Lifted)}}, func(page v1.RevocationList) string {
		list.Revocations = append(list.Revocations, page.Revocations...)
		return page.NextCursor
	})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, list, func() {
		rows := [][]string{{"ID", "TARGET", "FOR", "REVOKED", "LIFTED", "REASON"}}
		for _, r := range list.Revocations {
			rows = append(rows, []string{r.ID, r.String(), cmp.Or(r.Org, "all"), timestamp(r.RevokedAt), timestamp(r.LiftedAt), r.Reason})
		}
		out.table(rows)
	})
}

type liftCmd struct {
	ID     string `arg:"" help:"The revocation."`
	Reason string `required:"" help:"Why, for the record."`
	clientFlags
}

func (c *liftCmd) Run(ctx context.Context, out *printer) error {
	path, err := c.revocationsPath(ctx)
	if err != nil {
		return err
	}
	revocation, err := post[trust.Revocation](ctx, &c.clientFlags, path+"/"+url.PathEscape(c.ID)+"/lift", v1.LiftRequest{Reason: c.Reason})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, revocation, func() { out.linef("Lifted the revocation of the %s.", revocation.Target) })
}

// revocationsPath is where the caller's revocations are. An organisation's path
// also reaches those that hold for all, so only a publisher needs the other.
func (c *liftCmd) revocationsPath(ctx context.Context) (string, error) {
	if actor, err := get[v1.Caller](ctx, &c.clientFlags, "/v1/whoami", nil); err != nil || actor.Role == v1.Publisher {
		return "/v1/revocations", err
	}
	return c.inOrg(ctx, "/revocations")
}
