package trail

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/csvout"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/trust"
)

// Format is a kind of file that the trail is exported as.
type Format struct {
	File, ContentType string
	// start writes any header, and returns what writes an entry and what ends the file.
	start func(io.Writer) (row func(v1.AuditEntry) error, end func() error)
}

// The formats.
var (
	JSONLines = Format{"audit.jsonl", "application/jsonl", startJSONLines}
	CSV       = Format{"audit.csv", csvout.ContentType, startCSV}
)

func startJSONLines(w io.Writer) (row func(v1.AuditEntry) error, end func() error) {
	out := bufio.NewWriter(w)
	return func(entry v1.AuditEntry) error {
		return cmp.Or(json.MarshalWrite(out, entry, jsonout.Options), out.WriteByte('\n'))
	}, out.Flush
}

func startCSV(w io.Writer) (row func(v1.AuditEntry) error, end func() error) {
	out := csvout.NewWriter(w)
	_ = out.Row("at", "org", "actor", "action", "about", "note", "subject", "token_id", "id") // Flush repeats any error
	return func(e v1.AuditEntry) error {
		return out.Row(trust.Timestamp(e.At), e.Org, e.Actor, e.Action, e.About, e.Note, e.Subject, e.TokenID, e.ID)
	}, out.Flush
}

// Export returns what writes every entry that [Trail.List] would give. It reads the first
// page at once, so that a refusal comes before any of the file.
func (t *Trail) Export(ctx context.Context, actor access.Actor, org string, filter v1.AuditFilter, format Format) (write func(io.Writer) error, err error) {
	selection, err := t.selection(ctx, actor, org, filter)
	if err != nil {
		return nil, err
	}
	page := paging.Page{Limit: v1.MaxPageSize}
	list, err := t.list(ctx, actor, selection, page)
	return func(w io.Writer) (err error) {
		row, end := format.start(w)
		for err == nil {
			for _, entry := range list.Entries {
				err = cmp.Or(err, row(entry))
			}
			if page.Cursor = list.NextCursor; err != nil || page.Cursor == "" {
				return cmp.Or(err, end())
			}
			list, err = t.list(ctx, actor, selection, page)
		}
		return err
	}, err
}
