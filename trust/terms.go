package trust

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/lazy"
	"github.com/carded-mcp/carded/launch"
)

// AnyValue stands for every value of a name.
const AnyValue = "any"

// Terms say how far an approval reaches.
type Terms struct {
	// Values lists what each template variable, unlisted query parameter or
	// placeholder may be.
	Values map[string][]string `json:"values,omitempty" doc:"What each template variable, unlisted query parameter or placeholder may be. The value \"any\" allows all, but never chooses the domain."`
	// AllowUnpinned accepts a package whose code can change without notice.
	AllowUnpinned bool `json:"allow_unpinned,omitzero" doc:"Accept a package that is not pinned to one version."`
	// Args, if there are any, take the place of the arguments that were shown.
	Args []string `json:"args,omitempty" doc:"Patterns for a local server's arguments, with {name}, {name...} and [optional] parts, or any. By default those that were shown."`
	Env  []string `json:"env,omitempty" doc:"Variables that change what code runs, such as NODE_OPTIONS, and keys that run a command, which an entry may set."`
	// Tools, if it is not nil, names the only tools that may be used.
	Tools     []string  `json:"tools,omitzero" doc:"Approve only these tools. Only a host that reads allowed_tools, such as the guard, can hold to that."`
	Varying   []string  `json:"varying,omitempty" doc:"Tools in whose descriptions the dates and numbers may change without a review."`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"When the server needs a review again."`
}

// maxValues bounds the work of one decision.
const maxValues = 1000

// maxLaunchTerms does the same for patterns of arguments, and for variables.
const maxLaunchTerms = 50

var variableName = lazy.Regexp(`^[A-Za-z_][\w.:/@-]{0,127}$`)

// Expired reports whether the approval's time has run out.
func (t Terms) Expired(now time.Time) bool { return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt) }

// Check reports what is wrong with the terms.
func (t Terms) Check(now time.Time) error {
	if t.Expired(now) {
		return errors.New("expires_at must be in the future")
	}
	if max(len(t.Args), len(t.Env)) > maxLaunchTerms {
		return fmt.Errorf("an approval may have at most %d patterns of arguments, and as many variables", maxLaunchTerms)
	}
	for _, pattern := range t.Args {
		if err := launch.CheckPattern(pattern); err != nil {
			return fmt.Errorf("args: %w", err)
		}
	}
	if len(t.Varying) > maxValues {
		return fmt.Errorf("an approval may have at most %d varying tools", maxValues)
	}
	if err := CheckVariableNames(t.Env); err != nil {
		return err
	}
	total := 0
	for name, values := range t.Values {
		if name == "" || len(values) == 0 {
			return errors.New("each entry of values needs a name and at least one value")
		}
		total += len(values)
	}
	if total > maxValues {
		return fmt.Errorf("an approval may name at most %d values", maxValues)
	}
	return nil
}

// CheckVariableNames refuses anything but the names of variables, without repeating it.
func CheckVariableNames(names []string) error {
	if slices.ContainsFunc(names, func(name string) bool { return !variableName().MatchString(name) }) {
		return errors.New("env takes the names of variables, without their values")
	}
	return nil
}

// Narrows reports whether the terms allow only some values for a name.
func (t Terms) Narrows(name string) bool {
	return len(t.Values[name]) > 0 && !slices.Contains(t.Values[name], AnyValue)
}

// permits reports whether the terms allow a value that a question supplied.
func (t Terms) permits(binding card.Binding) bool {
	return slices.ContainsFunc(t.Values[binding.Name], func(value string) bool {
		if value == AnyValue {
			return !binding.Redirects
		}
		return value == binding.Value || binding.InHost && strings.EqualFold(value, binding.Value)
	})
}

// maxExpansions bounds what one template becomes.
const maxExpansions = 1000

// expand fills a template in with each of the approved values. "any" gives
// nothing, because a list could only say that with a wildcard.
func (t Terms) expand(url string) []string {
	urls := []string{url}
	for _, name := range card.Variables(url) {
		var filled []string
		for _, value := range t.Values[name] {
			for i := 0; i < len(urls) && value != AnyValue && len(filled) < maxExpansions; i++ {
				filled = append(filled, strings.ReplaceAll(urls[i], "{"+name+"}", value))
			}
		}
		urls = filled
	}
	if len(urls) > 1 {
		slices.Sort(urls)
	}
	return slices.Compact(urls)
}

// Describe returns a phrase for each term, starting with the tools.
func (t Terms) Describe() []string {
	if t.Tools == nil {
		return append([]string{"all tools"}, t.DescribeLimits()...)
	}
	return t.DescribeLimits()
}

// DescribeLimits is [Terms.Describe] without the terms that are the default.
func (t Terms) DescribeLimits() (phrases []string) {
	if len(t.Tools) > 0 {
		phrases = append(phrases, "only "+card.Printable(strings.Join(t.Tools, ", ")))
	} else if t.Tools != nil {
		phrases = append(phrases, "no tools")
	}
	if len(t.Varying) > 0 {
		phrases = append(phrases, "changing dates and numbers in "+card.Printable(strings.Join(t.Varying, ", ")))
	}
	for _, name := range slices.Sorted(maps.Keys(t.Values)) {
		phrases = append(phrases, card.Printable(name+"="+strings.Join(t.Values[name], " or ")))
	}
	if slices.Contains(t.Args, AnyValue) {
		phrases = append(phrases, "any arguments")
	} else if len(t.Args) > 0 {
		quoted := make([]string, len(t.Args))
		for i, pattern := range t.Args {
			quoted[i] = "`" + card.Printable(pattern) + "`"
			if pattern == "" {
				quoted[i] = "(none)"
			}
		}
		phrases = append(phrases, "the arguments "+strings.Join(quoted, " or "))
	}
	if len(t.Env) > 0 {
		phrases = append(phrases, "setting "+strings.Join(t.Env, ", "))
	}
	if t.AllowUnpinned {
		phrases = append(phrases, "unpinned packages")
	}
	if !t.ExpiresAt.IsZero() {
		phrases = append(phrases, "until "+Timestamp(t.ExpiresAt))
	}
	return phrases
}

// namesVariable ignores letter case, as Windows and npm do.
func (t Terms) namesVariable(name string) bool {
	return slices.ContainsFunc(t.Env, func(named string) bool { return strings.EqualFold(named, name) })
}
