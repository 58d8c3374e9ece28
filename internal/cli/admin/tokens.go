package admin

import (
	"cmp"
	"context"
	"errors"
	"os"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Tokens is `carded tokens`.
type Tokens struct {
	Create tokensCreateCmd `cmd:"" help:"Make a token, and print its secret this once."`
	List   tokensListCmd   `cmd:"" help:"List tokens, with when each was last used."`
	Revoke tokensRevokeCmd `cmd:"" help:"End a token, at once and on every replica."`
}

type tokensCreateCmd struct {
	Name    string     `arg:"" help:"Who or what uses it. The audit trail shows this."`
	Role    v1.Role    `enum:"host,probe,admin,operator" default:"host" help:"host, probe, admin or operator (default: ${default})."`
	Expires cli.Expiry `placeholder:"WHEN" help:"A duration such as 90d, or a time (default: in a year)."`
	Note    string     `help:"Why, for the record."`
	remote.Flags
}

// Run prints the secret alone on the standard output, for a script to capture.
func (c *tokensCreateCmd) Run(ctx context.Context, out *terminal.Printer) error {
	if c.Expires.Given && c.Expires.At.IsZero() {
		return errors.New("every token expires: give --expires a duration or a time")
	}
	request := v1.TokenRequest{Name: c.Name, Role: c.Role, Org: c.Org, ExpiresAt: c.Expires.At, Note: c.Note}
	if c.Role == v1.Operator && c.Org == os.Getenv("CARDED_ORG") {
		request.Org = "" // the variable says where the caller works, and an operator has no organisation
	}
	token, err := c.Client().CreateToken(ctx, request)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, token, func() {
		out.Warnf("Made the %s token %s for %s, until %s. Its secret is not shown again.", token.Role, token.ID, tokenReach(token.Token), terminal.Timestamp(token.ExpiresAt))
		out.Linef("%s", token.Secret)
	})
}

func tokenReach(token v1.Token) string {
	return cmp.Or(token.Org, token.OriginID, "every organisation")
}

type tokensListCmd struct {
	Ended bool `help:"Include the expired and revoked ones."`
	remote.Flags
}

func (c *tokensListCmd) Run(ctx context.Context, out *terminal.Printer) error {
	list, err := c.Client().Tokens(ctx, c.Ended)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, list, func() {
		rows := [][]string{{"ID", "NAME", "ROLE", "FOR", "LAST USED", "EXPIRES"}}
		for _, t := range list.Tokens {
			rows = append(rows, []string{t.ID, t.Name, string(t.Role), tokenReach(t), terminal.Timestamp(t.LastUsedAt), ending(t.ExpiresAt, t.RevokedAt)})
		}
		out.Listing(rows, "There are no tokens.")
	})
}

type tokensRevokeCmd struct {
	ID   string `arg:"" help:"The token's id, not its secret."`
	Note string `help:"Why, for the record."`
	remote.Flags
}

func (c *tokensRevokeCmd) Run(ctx context.Context, out *terminal.Printer) error {
	token, err := c.Client().RevokeToken(ctx, c.ID, c.Note)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, token, func() { out.Linef("Revoked the %s token %s (%s).", token.Role, token.Name, token.ID) })
}
