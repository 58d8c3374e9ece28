package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
)

type webhooksCmd struct {
	Add        webhooksAddCmd        `cmd:"" help:"Send alerts to a URL, and print the signing secret this once."`
	List       webhooksListCmd       `cmd:"" help:"List webhooks."`
	Delete     webhooksDeleteCmd     `cmd:"" help:"Remove a webhook, with what was still to be sent to it."`
	Test       webhooksTestCmd       `cmd:"" help:"Queue a test message."`
	Deliveries webhooksDeliveriesCmd `cmd:"" help:"List what was sent, and how that went."`
}

type webhooksAddCmd struct {
	Receiver string   `arg:"" help:"The URL to post to."`
	Format   string   `enum:"standard,slack" default:"standard" help:"standard (Standard Webhooks) or slack (default: ${default})."`
	Event    []string `placeholder:"EVENT" help:"Only server.grew, signature.invalid or revocation.added. Repeatable."`
	clientFlags
}

// Run prints the secret alone on the standard output, for a script to capture.
func (c *webhooksAddCmd) Run(ctx context.Context, out *printer) error {
	hook, err := postInOrg[v1.NewWebhook](ctx, &c.clientFlags, "/webhooks", v1.WebhookRequest{URL: c.Receiver, Format: c.Format, Events: c.Event})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, hook, func() {
		out.warnf("Added %s, which sends %s to %s. Its signing secret is not shown again.", hook.ID, strings.Join(hook.Events, ", "), hook.Site)
		out.linef("%s", hook.Secret)
	})
}

type webhooksListCmd struct{ clientFlags }

func (c *webhooksListCmd) Run(ctx context.Context, out *printer) error {
	list, err := getInOrg[v1.WebhookList](ctx, &c.clientFlags, "/webhooks", nil)
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, list, func() {
		rows := [][]string{{"ID", "SITE", "FORMAT", "ADDED", "EVENTS"}}
		for _, hook := range list.Webhooks {
			rows = append(rows, []string{hook.ID, hook.Site, hook.Format, timestamp(hook.CreatedAt), strings.Join(hook.Events, ", ")})
		}
		out.listing(rows, "There are no webhooks.")
	})
}

// webhookFlags name one webhook.
type webhookFlags struct {
	ID string `arg:"" help:"The webhook's id."`
	clientFlags
}

func (f *webhookFlags) path(rest string) string { return "/webhooks/" + url.PathEscape(f.ID) + rest }

type webhooksDeleteCmd struct{ webhookFlags }

func (c *webhooksDeleteCmd) Run(ctx context.Context, out *printer) error {
	hook, err := callInOrg[v1.Webhook](ctx, &c.clientFlags, apiclient.Request{Method: http.MethodDelete, Path: c.path("")})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, hook, func() { out.linef("Deleted %s, which sent to %s.", hook.ID, hook.Site) })
}

type webhooksTestCmd struct{ webhookFlags }

func (c *webhooksTestCmd) Run(ctx context.Context, out *printer) error {
	delivery, err := callInOrg[v1.Delivery](ctx, &c.clientFlags, apiclient.Request{Method: http.MethodPost, Path: c.path("/test")})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, delivery, func() {
		out.linef("Queued %s. `carded webhooks deliveries %s` shows how it went.", delivery.ID, c.ID)
	})
}

type webhooksDeliveriesCmd struct{ webhookFlags }

func (c *webhooksDeliveriesCmd) Run(ctx context.Context, out *printer) error {
	var list v1.DeliveryList
	err := pagesInOrg(ctx, &c.clientFlags, c.path("/deliveries"), url.Values{}, func(page v1.DeliveryList) string {
		list.Deliveries = append(list.Deliveries, page.Deliveries...)
		return page.NextCursor
	})
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, list, func() {
		rows := [][]string{{"ID", "QUEUED", "EVENT", "STATUS", "ATTEMPTS", "LAST ANSWER"}}
		for _, d := range list.Deliveries {
			var answer string
			if n := len(d.Attempts); n > 0 {
				answer = cmp.Or(d.Attempts[n-1].Error, strconv.Itoa(d.Attempts[n-1].Status))
			}
			rows = append(rows, []string{d.ID, timestamp(d.CreatedAt), d.Event, d.Status, strconv.Itoa(len(d.Attempts)), answer})
		}
		out.listing(rows, "Nothing was sent yet.")
	})
}
