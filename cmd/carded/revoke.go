package main

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/carded-mcp/carded/api"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

// revocationsPath is that of the organisation's revocations. An operator who
// names none acts for all.
func (f *clientFlags) revocationsPath(ctx context.Context) (string, error) {
	org, err := f.ownOrg(ctx)
	if org == "" {
		return "/v1/revocations", err
	}
	return apiclient.OrgPath(org, "/revocations"), err
}

type revokeCmd struct {
	Target      string `arg:"" optional:"" help:"An endpoint's URL, a server's id or name, an origin's id, a digest or a package URL."`
	Reason      string `required:"" help:"Why. Hosts see it, and an operator's is public."`
	WholeOrigin bool   `help:"The URL is an origin: revoke all that it ever listed."`

	SignerIssuer     string    `group:"Revoke a signer" placeholder:"URL" help:"Its OIDC issuer."`
	SignerRepository string    `group:"Revoke a signer" placeholder:"URL" help:"Its repository; * matches inside one path segment."`
	SignerSubject    string    `group:"Revoke a signer" placeholder:"SUBJECT" help:"Or its subject, such as an email address."`
	SignerKey        string    `group:"Revoke a signer" placeholder:"sha256:HEX" help:"Or its key."`
	Since            time.Time `group:"Revoke a signer" placeholder:"TIME" help:"Only what it signed from this RFC 3339 time on."`
	clientFlags
}

func (c *revokeCmd) Run(ctx context.Context, out *printer) error {
	target, err := c.target(ctx)
	if err != nil {
		return err
	}
	path, err := c.revocationsPath(ctx)
	if err != nil {
		return err
	}
	revocation, err := post[trust.Revocation](ctx, &c.clientFlags, path, registry.RevocationRequest{Target: target, Reason: c.Reason})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, revocation, func() {
		out.linef("Revoked the %s for %s, as %s.", revocation.Target, cmp.Or(revocation.Org, "every organisation"), revocation.ID)
		for _, address := range revocation.Addresses {
			out.linef("  covers %s", address)
		}
	})
}

func (c *revokeCmd) target(ctx context.Context) (trust.Target, error) {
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
		server, err := c.server(ctx, c.Target)
		target.ServerID = server.ID
		return target, err
	}
	return target, nil
}

type revocationsCmd struct {
	Lifted bool `help:"Include the lifted ones."`
	clientFlags
}

func (c *revocationsCmd) Run(ctx context.Context, out *printer) error {
	path, err := c.revocationsPath(ctx)
	if err != nil {
		return err
	}
	var list registry.RevocationList
	err = pages(ctx, &c.clientFlags, path, url.Values{"lifted": {strconv.FormatBool(c.Lifted)}}, func(page registry.RevocationList) string {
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
	revocation, err := post[trust.Revocation](ctx, &c.clientFlags, path+"/"+url.PathEscape(c.ID)+"/lift", api.LiftRequest{Reason: c.Reason})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, revocation, func() { out.linef("Lifted the revocation of the %s.", revocation.Target) })
}
