package admin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Log is `carded log`.
type Log struct {
	Action  string       `group:"Filters" help:"An action such as approval.granted, or the part before its dot."`
	Actor   string       `group:"Filters" placeholder:"NAME" help:"Who acted."`
	Subject string       `group:"Filters" xor:"subject" placeholder:"ID" help:"The id of what was acted on."`
	Server  string       `group:"Filters" xor:"subject" help:"Or a server's name or endpoint."`
	Since   cli.PastTime `group:"Filters" placeholder:"TIME" help:"A time, or how long ago, such as 7d."`
	Until   cli.PastTime `group:"Filters" placeholder:"TIME" help:"The same, for the other end."`
	Limit   uint         `default:"100" placeholder:"N" help:"The most entries to print, or 0 for all (default: ${default})."`
	JSONL   bool         `name:"jsonl" help:"Export every entry that matches as JSON Lines, whatever the limit."`
	remote.Flags
}

// Run carries out the command.
func (c *Log) Run(ctx context.Context, out *terminal.Printer) error {
	filter := v1.AuditFilter{Action: c.Action, Actor: c.Actor, Subject: c.Subject, Since: c.Since.Time, Until: c.Until.Time}
	if c.Server != "" {
		id, err := c.ServerID(ctx, c.Server)
		if err != nil {
			return err
		}
		filter.Subject = id
	}
	if c.JSONL {
		return c.export(ctx, out, filter)
	}
	var list v1.AuditList
	for entry, err := range c.Client().AuditTrail(ctx, filter) {
		if err != nil {
			return err
		}
		if c.Limit > 0 && uint(len(list.Entries)) == c.Limit {
			list.NextCursor = list.Entries[c.Limit-1].ID
			break
		}
		list.Entries = append(list.Entries, entry)
	}
	if list.NextCursor != "" {
		defer out.Warnf("There are older entries; --limit 0 prints them all.")
	}
	return out.Result(c.JSONFlag, list, func() {
		rows := [][]string{{"WHEN", "ORG", "ACTOR", "ACTION", "SUBJECT", "NOTE"}}
		for _, e := range list.Entries {
			rows = append(rows, []string{terminal.Timestamp(e.At), cmp.Or(e.Org, "-"), e.Actor, e.Action, describeSubject(e), e.Note})
		}
		out.Listing(rows, "No entry matches.")
	})
}

// describeSubject adds to an id the name that it had at the time, if it had one.
func describeSubject(entry v1.AuditEntry) string {
	var detail struct {
		Name string `json:"name"`
	}
	if json.Unmarshal(entry.Detail, &detail) != nil || detail.Name == entry.Subject {
		return entry.Subject
	}
	return strings.TrimSpace(entry.Subject + " " + terminal.Shorten(detail.Name, terminal.NameWidth))
}

// export streams the entries, and fails if they break off.
func (c *Log) export(ctx context.Context, out *terminal.Printer, filter v1.AuditFilter) error {
	body, err := c.Client().ExportAuditTrail(ctx, filter)
	if err != nil {
		return err
	}
	defer body.Close()
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && len(line) == 0:
			return nil
		case err != nil:
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		if _, err := out.Out.Write(card.PrintableJSON(line)); err != nil {
			return err
		}
	}
}
