package reviewer

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/trust"
)

// termFlags edit the terms that a review offers.
type termFlags struct {
	Tool          []string   `group:"Terms" xor:"tools" sep:"none" placeholder:"NAME" help:"Approve only the tools so named. Repeatable."`
	AllTools      bool       `group:"Terms" xor:"tools" help:"Approve all tools, also if only some were before."`
	Varying       []string   `group:"Terms" xor:"varying" sep:"none" placeholder:"TOOL" help:"Let the dates and numbers in this tool's descriptions change without a review. Repeatable."`
	NoVarying     bool       `group:"Terms" xor:"varying" help:"Let no tool vary any more."`
	Expires       cli.Expiry `group:"Terms" placeholder:"WHEN" help:"When a review is due again: a duration such as 90d, a time, or never."`
	Value         []string   `group:"Terms" sep:"none" placeholder:"NAME=VALUE" help:"Allow a value, or any, for a template variable, query parameter or placeholder, in place of its earlier values. Repeatable."`
	DropValue     []string   `group:"Terms" sep:"none" placeholder:"NAME" help:"Allow no value for this name any more. Repeatable."`
	Args          []string   `group:"Terms" xor:"args" sep:"none" placeholder:"PATTERN" help:"Allow these arguments of a local server, in place of those shown: {name} is one word, {name...} several, [ ] is optional. Or any. Repeatable."`
	ShownArgs     bool       `group:"Terms" xor:"args" help:"Allow only the arguments that are shown, also if patterns were allowed before."`
	Env           []string   `group:"Terms" xor:"env" sep:"none" placeholder:"NAME" help:"Let an entry set only these of the variables that change what code runs, such as NODE_OPTIONS. Repeatable."`
	NoEnv         bool       `group:"Terms" xor:"env" help:"Allow no such variable any more."`
	AllowUnpinned *bool      `group:"Terms" negatable:"" help:"Accept a package that is not pinned to one version."`
}

// Validate is called by kong.
func (f *termFlags) Validate() error {
	if slices.ContainsFunc(f.Value, func(pair string) bool { return strings.Index(pair, "=") < 1 }) {
		return errors.New("--value takes NAME=VALUE")
	}
	// The registry checks these too, but by then a wanted package would be listed.
	return trust.Terms{Args: f.Args, Env: f.Env}.Check(time.Now())
}

func (f *termFlags) editsTerms() bool {
	return len(f.Tool)+len(f.Varying)+len(f.Value)+len(f.DropValue)+len(f.Args)+len(f.Env) > 0 ||
		f.AllTools || f.NoVarying || f.ShownArgs || f.NoEnv || f.Expires.Given || f.AllowUnpinned != nil
}

// edit returns the terms with those replaced that a flag speaks of.
func (f *termFlags) edit(terms trust.Terms) trust.Terms {
	if f.AllTools {
		terms.Tools = nil
	} else if len(f.Tool) > 0 {
		terms.Tools = slices.Compact(slices.Sorted(slices.Values(f.Tool)))
	}
	if f.NoVarying {
		terms.Varying = nil
	}
	terms.Varying = slices.Compact(slices.Sorted(slices.Values(slices.Concat(terms.Varying, f.Varying))))
	if f.ShownArgs || len(f.Args) > 0 {
		terms.Args = f.Args
	}
	if f.NoEnv || len(f.Env) > 0 {
		terms.Env = f.Env
	}
	if f.Expires.Given {
		terms.ExpiresAt = f.Expires.At
	}
	if f.AllowUnpinned != nil {
		terms.AllowUnpinned = *f.AllowUnpinned
	}
	values := map[string][]string{}
	for _, pair := range f.Value {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = append(values[name], value)
	}
	for name, earlier := range terms.Values {
		dropped := slices.ContainsFunc(f.DropValue, func(flag string) bool { return flag == name || strings.HasPrefix(flag, name+"=") })
		if values[name] == nil && !dropped {
			values[name] = earlier
		}
	}
	terms.Values = values
	return terms
}
