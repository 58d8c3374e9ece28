package admin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Log is `carded log`.
type Log struct {
	Action  string       `group:"Filters" help:"An action such as approval.granted, or the part before its dot."`
	Actor   string       `group:"Filters" placeholder:"NAME" help:"Who acted, by their whole name."`
	Who     string       `group:"Filters" placeholder:"TEXT" help:"Or any part of it."`
	About   string       `group:"Filters" placeholder:"TEXT" help:"Any part of the name, address or package of what was acted on."`
	Subject string       `group:"Filters" xor:"subject" placeholder:"ID" help:"The id of what was acted on."`
	Server  string       `group:"Filters" xor:"subject" help:"Or a server's name or endpoint."`
	Since   cli.PastTime `group:"Filters" placeholder:"TIME" help:"A time, or how long ago, such as 7d."`
	Until   cli.PastTime `group:"Filters" placeholder:"TIME" help:"The same, for the other end."`
	Limit   uint         `default:"100" placeholder:"N" help:"The most entries to print, or 0 for all (default: ${default})."`
	JSONL   bool         `name:"jsonl" xor:"export" help:"Export every entry that matches as JSON Lines, whatever the limit."`
	CSV     bool         `name:"csv" xor:"export" help:"The same as CSV, without the details."`
	remote.Flags
}

// Run carries out the command.
func (c *Log) Run(ctx context.Context, out *terminal.Printer) error {
	filter := v1.AuditFilter{Action: c.Action, Actor: c.Actor, Who: c.Who, Subject: c.Subject, About: c.About, Since: c.Since.Time, Until: c.Until.Time}
	if c.Server != "" {
		id, err := c.ServerID(ctx, c.Server)
		if err != nil {
			return err
		}
		filter.Subject = id
	}
	if c.JSONL {
		return c.export(ctx, out, filter, "jsonl", card.PrintableJSON)
	} else if c.CSV {
		return c.export(ctx, out, filter, "csv", bytes.Clone) // the registry has spelt out control characters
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

// describeSubject adds to an id what people know it as.
func describeSubject(entry v1.AuditEntry) string {
	if entry.About == entry.Subject {
		return entry.Subject
	}
	return strings.TrimSpace(entry.Subject + " " + terminal.Shorten(entry.About, terminal.NameWidth))
}

// export streams the entries, and fails if they break off.
func (c *Log) export(ctx context.Context, out *terminal.Printer, filter v1.AuditFilter, extension string, printable func([]byte) []byte) error {
	body, err := c.Client().ExportAuditTrail(ctx, filter, extension)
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
		if _, err := out.Out.Write(printable(line)); err != nil {
			return err
		}
	}
}
