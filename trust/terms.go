package trust

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
)

// AnyValue stands for every value of a name.
const AnyValue = "any"

// Terms say how far an approval reaches.
type Terms struct {
	// Values lists what each template variable or unlisted query parameter may be.
	Values map[string][]string `json:"values,omitempty" doc:"What each template variable or unlisted query parameter may be. The value \"any\" allows all, but never chooses the domain."`
	// AllowUnpinned accepts a package whose code can change without notice.
	AllowUnpinned bool `json:"allow_unpinned,omitzero" doc:"Accept a package that is not pinned to one version."`
	// Tools, if it is not nil, names the only tools that may be used.
	Tools     []string  `json:"tools,omitzero" doc:"Approve only these tools. Only a host that reads allowed_tools, such as the guard, can hold to that."`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"When the server needs a review again."`
}

// maxValues bounds the work of one decision.
const maxValues = 1000

// Expired reports whether the approval's time has run out.
func (t Terms) Expired(now time.Time) bool { return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt) }

// Check reports what is wrong with the terms.
func (t Terms) Check(now time.Time) error {
	if t.Expired(now) {
		return errors.New("expires_at must be in the future")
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
	for _, name := range slices.Sorted(maps.Keys(t.Values)) {
		phrases = append(phrases, card.Printable(name+"="+strings.Join(t.Values[name], " or ")))
	}
	if t.AllowUnpinned {
		phrases = append(phrases, "unpinned packages")
	}
	if !t.ExpiresAt.IsZero() {
		phrases = append(phrases, "until "+Timestamp(t.ExpiresAt))
	}
	return phrases
}
