package reviewer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

// termFlags change the terms of the previous approval. The API takes terms as
// they are given, so whatever no flag changes is carried over here.
type termFlags struct {
	Tool          []string   `group:"Terms" xor:"tools" sep:"none" placeholder:"NAME" help:"Approve only the tools so named. Repeatable."`
	AllTools      bool       `group:"Terms" xor:"tools" help:"Approve all tools, also if only some were before."`
	Expires       cli.Expiry `group:"Terms" placeholder:"WHEN" help:"When a review is due again: a duration such as 90d, a time, or never."`
	Value         []string   `group:"Terms" sep:"none" placeholder:"NAME=VALUE" help:"Allow a value, or any, for a template variable or query parameter, in place of its earlier values. Repeatable."`
	DropValue     []string   `group:"Terms" sep:"none" placeholder:"NAME" help:"Allow no value for this name any more. Repeatable."`
	AllowUnpinned *bool      `group:"Terms" negatable:"" help:"Accept a package that is not pinned to one version."`
}

// Validate is called by kong.
func (f *termFlags) Validate() error {
	if slices.ContainsFunc(f.Value, func(pair string) bool { return strings.Index(pair, "=") < 1 }) {
		return errors.New("--value takes NAME=VALUE")
	}
	return nil
}

// terms returns the terms for a server with the given tools, and remarks on all
// in them that no flag asked for.
func (f *termFlags) terms(previous trust.Ruling, tools []string, now time.Time) (terms trust.Terms, remarks []string) {
	kept, carried := f.unchanged(previous.Terms), previous.Carried(tools, now)
	if kept.Expired(now) {
		kept.ExpiresAt, terms.ExpiresAt = time.Time{}, carried.ExpiresAt
		remarks = append(remarks, fmt.Sprintf("The previous approval expired, so this one runs as long again, until %s. To change that, approve with --expires.", terminal.Timestamp(terms.ExpiresAt)))
	}
	if gone := without(kept.Tools, tools); len(gone) > 0 {
		kept.Tools = carried.Tools
		remarks = append(remarks, "No longer offered, and so no longer approved: "+strings.Join(gone, ", ")+".")
	}
	if limits := present.DescribeLimits(kept); len(limits) > 0 {
		remarks = append(remarks, "Carried over from the previous approval: "+strings.Join(limits, "; ")+".")
	}

	terms.Tools, terms.Values, terms.AllowUnpinned = kept.Tools, kept.Values, kept.AllowUnpinned
	if len(f.Tool) > 0 {
		terms.Tools = slices.Compact(slices.Sorted(slices.Values(f.Tool)))
	}
	if withheld := without(tools, terms.Tools); terms.Tools != nil && len(withheld) > 0 {
		remarks = append(remarks, "Not approved: "+strings.Join(withheld, ", ")+". To change that, approve with --tool or --all-tools.")
	}
	for _, pair := range f.Value {
		name, value, _ := strings.Cut(pair, "=")
		terms.Values[name] = append(terms.Values[name], value)
	}
	if f.AllowUnpinned != nil {
		terms.AllowUnpinned = *f.AllowUnpinned
	}
	if terms.ExpiresAt.IsZero() {
		terms.ExpiresAt = kept.ExpiresAt
	}
	if f.Expires.Given {
		terms.ExpiresAt = f.Expires.At
	}
	return terms, remarks
}

// unchanged returns a copy of those terms that no flag speaks of.
func (f *termFlags) unchanged(previous trust.Terms) trust.Terms {
	kept := trust.Terms{Values: map[string][]string{}, AllowUnpinned: previous.AllowUnpinned && f.AllowUnpinned == nil}
	if len(f.Tool) == 0 && !f.AllTools {
		kept.Tools = previous.Tools
	}
	if !f.Expires.Given {
		kept.ExpiresAt = previous.ExpiresAt
	}
	maps.Copy(kept.Values, previous.Values)
	for _, pair := range slices.Concat(f.Value, f.DropValue) {
		name, _, _ := strings.Cut(pair, "=")
		delete(kept.Values, name)
	}
	return kept
}

// without is nil only if names is: as terms, nil is all tools and empty is none.
func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
