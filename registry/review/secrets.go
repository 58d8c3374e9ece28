package review

import (
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/trust"
)

// holdsSecret looks at the patterns as they are written, and with each named value in its place.
func holdsSecret(terms trust.Terms, rules []*launch.Rule) bool {
	var open []launch.Command
	for _, pattern := range terms.Args {
		words, _ := launch.ParseCommand("program " + pattern) // a pattern that does not parse gives no rule
		open = append(open, words)
	}
	for _, rule := range rules {
		open = append(open, launch.Redact(rule.Launch().Command))
	}
	return slices.ContainsFunc(open, func(command launch.Command) bool {
		for name, values := range terms.Values {
			isSecret := func(value string) bool {
				return value != trust.AnyValue && launch.HasSecret(filled(command, name, value))
			}
			if slices.ContainsFunc(values, isSecret) {
				return true
			}
		}
		return launch.HasSecret(filled(command, "", ""))
	})
}

// filled puts a value in place of a placeholder, and drops a pattern's brackets.
func filled(command launch.Command, name, value string) launch.Command {
	return paging.Map(command, func(word string) string { return strings.ReplaceAll(strings.Trim(word, "[]"), "{"+name+"}", value) })
}
