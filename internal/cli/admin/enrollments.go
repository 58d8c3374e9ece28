package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
)

// Enrollments is `carded enrollments`.
type Enrollments struct {
	Create enrollmentsCreateCmd `cmd:"" help:"Make a key for carded enroll, and print it this once."`
	List   enrollmentsListCmd   `cmd:"" default:"withargs" help:"List enrollments, with their uses."`
	Revoke enrollmentsRevokeCmd `cmd:"" help:"End a key. The devices that it enrolled stay."`
}

type enrollmentsCreateCmd struct {
	Name    string         `arg:"" help:"Which devices it is for."`
	Uses    *int           `placeholder:"N" help:"How many devices it may enrol (default: 100)."`
	Expires cli.FutureTime `placeholder:"WHEN" help:"A duration such as 30d, or a time (default: in 7 days)."`
	Note    string         `help:"Why, for the record."`
	remote.Flags
}

// Run prints the key alone on the standard output, for a script to capture.
func (c *enrollmentsCreateCmd) Run(ctx context.Context, out *terminal.Printer) error {
	request := v1.EnrollmentRequest{Name: c.Name, ExpiresAt: c.Expires.Time, Note: c.Note}
	if c.Uses != nil {
		if request.MaxUses = *c.Uses; request.MaxUses < 1 {
			return errors.New("every key has a limit: give --uses 1 or more")
		}
	}
	made, err := c.Client().CreateEnrollment(ctx, request)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, made, func() {
		out.Warnf("Made %s, which enrols up to %s in %s until %s. Its key is not shown again.",
			made.ID, plural.Count(made.MaxUses, "device"), made.Org, terminal.Timestamp(made.ExpiresAt))
		out.Linef("%s", made.Key)
	})
}

type enrollmentsListCmd struct {
	Ended bool `help:"Include the expired and revoked ones."`
	remote.Flags
}

func (c *enrollmentsListCmd) Run(ctx context.Context, out *terminal.Printer) error {
	all, err := apiclient.Collect(c.Client().Enrollments(ctx, c.Ended))
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, v1.EnrollmentList{Enrollments: all}, func() {
		rows := [][]string{{"ID", "NAME", "USES", "MADE BY", "EXPIRES"}}
		for _, e := range all {
			rows = append(rows, []string{e.ID, e.Name, fmt.Sprintf("%d of %d", e.Uses, e.MaxUses), e.CreatedBy, ending(e.ExpiresAt, e.RevokedAt)})
		}
		out.Listing(rows, "There are no enrollments.")
	})
}

// ending says when something expires, or that it was revoked.
func ending(expiresAt, revokedAt time.Time) string {
	if !revokedAt.IsZero() {
		return "revoked " + terminal.Timestamp(revokedAt)
	}
	return terminal.Timestamp(expiresAt)
}

type enrollmentsRevokeCmd struct {
	ID   string `arg:"" help:"The enrollment's id, not its key."`
	Note string `help:"Why, for the record."`
	remote.Flags
}

func (c *enrollmentsRevokeCmd) Run(ctx context.Context, out *terminal.Printer) error {
	revoked, err := c.Client().RevokeEnrollment(ctx, c.ID, c.Note)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, revoked, func() {
		out.Linef("Revoked the key of %s. Its devices stay enrolled: `carded devices --search %s` lists them.", revoked.Name, revoked.ID)
	})
}
