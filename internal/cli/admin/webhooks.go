package admin

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Webhooks is `carded webhooks`.
type Webhooks struct {
	Add        webhooksAddCmd        `cmd:"" help:"Send alerts to a URL, and print the signing secret this once."`
	List       webhooksListCmd       `cmd:"" help:"List webhooks."`
	Delete     webhooksDeleteCmd     `cmd:"" help:"Remove a webhook, with what was still to be sent to it."`
	Test       webhooksTestCmd       `cmd:"" help:"Queue a test message."`
	Deliveries webhooksDeliveriesCmd `cmd:"" help:"List what was sent, and how that went."`
}

type webhooksAddCmd struct {
	Receiver string   `arg:"" help:"The URL to post to."`
	Name     string   `help:"What tells it from others on its site, such as its channel."`
	Format   string   `enum:"standard,slack" default:"standard" help:"standard (Standard Webhooks) or slack (default: ${default})."`
	Event    []string `placeholder:"EVENT" help:"Only server.grew, signature.invalid, revocation.added, credential.failed, release.candidate or advisory.found. Repeatable."`
	remote.Flags
}

// Run prints the secret alone on the standard output, for a script to capture.
func (c *webhooksAddCmd) Run(ctx context.Context, out *terminal.Printer) error {
	hook, err := c.Client().AddWebhook(ctx, v1.WebhookRequest{URL: c.Receiver, Name: c.Name, Format: c.Format, Events: c.Event})
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, hook, func() {
		out.Warnf("Added %s, which sends %s to %s. Its signing secret is not shown again.", hook.ID, strings.Join(hook.Events, ", "), hook.Site)
		out.Linef("%s", hook.Secret)
	})
}

type webhooksListCmd struct{ remote.Flags }

func (c *webhooksListCmd) Run(ctx context.Context, out *terminal.Printer) error {
	list, err := c.Client().Webhooks(ctx)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, list, func() {
		rows := [][]string{{"ID", "SITE", "FORMAT", "ADDED", "EVENTS", "NAME", "STATE"}}
		for _, hook := range list.Webhooks {
			state := strings.TrimSuffix(string(hook.State)+": "+hook.Problem, ": ")
			if hook.Waiting > 0 {
				state += fmt.Sprintf("; %d waiting, next try at %s", hook.Waiting, terminal.Timestamp(hook.NextTryAt))
			}
			rows = append(rows, []string{hook.ID, hook.Site, hook.Format, terminal.Timestamp(hook.CreatedAt), strings.Join(hook.Events, ", "), hook.Name, state})
		}
		out.Listing(rows, "There are no webhooks.")
	})
}

// webhookFlags name one webhook.
type webhookFlags struct {
	ID string `arg:"" help:"The webhook's id."`
	remote.Flags
}

type webhooksDeleteCmd struct{ webhookFlags }

func (c *webhooksDeleteCmd) Run(ctx context.Context, out *terminal.Printer) error {
	hook, err := c.Client().DeleteWebhook(ctx, c.ID)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, hook, func() { out.Linef("Deleted %s, which sent to %s.", hook.ID, hook.Site) })
}

type webhooksTestCmd struct{ webhookFlags }

func (c *webhooksTestCmd) Run(ctx context.Context, out *terminal.Printer) error {
	delivery, err := c.Client().TestWebhook(ctx, c.ID)
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, delivery, func() {
		out.Linef("Queued %s. `carded webhooks deliveries %s` shows how it went.", delivery.ID, c.ID)
	})
}

type webhooksDeliveriesCmd struct{ webhookFlags }

func (c *webhooksDeliveriesCmd) Run(ctx context.Context, out *terminal.Printer) error {
	deliveries, err := apiclient.Collect(c.Client().Deliveries(ctx, c.ID))
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, v1.DeliveryList{Deliveries: deliveries}, func() {
		rows := [][]string{{"ID", "QUEUED", "EVENT", "STATUS", "ATTEMPTS", "LAST ANSWER"}}
		for _, d := range deliveries {
			var answer string
			if n := len(d.Attempts); n > 0 {
				answer = cmp.Or(d.Attempts[n-1].Error, strconv.Itoa(d.Attempts[n-1].Status))
			}
			rows = append(rows, []string{d.ID, terminal.Timestamp(d.CreatedAt), d.Event, d.Status, strconv.Itoa(len(d.Attempts)), answer})
		}
		out.Listing(rows, "Nothing was sent yet.")
	})
}
