package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

// A host's environment is not ours, so no variable is ever given its value.
var (
	unresolved    = trust.Reason{Code: ReasonUnresolved, Message: "It depends on a variable, which only the host can fill in."}
	noPlaceholder = trust.Reason{Code: ReasonUnresolved, Message: "It has a variable, which only the host can fill in, and no approval allows every value there."}
)

// anyValue stands in for a variable's value. No approval names it, so only a placeholder
// that takes every value matches it.
const anyValue = "value0of0a0variable"

// plainVariable is one whose value comes from the user's machine. Its default is the
// file's choice, and so must be a plain word, and no option.
var plainVariable = regexp.MustCompile(`\$\{(?:env:|input:|localEnv:)?[\w.-]+(?::-(?:[\w./~][\w./:@~-]*)?)?\}|\$[A-Za-z_]\w*|%[A-Za-z_]\w*%`)

func isFilledIn(word string) bool { return strings.Contains(word, anyValue) }

// withAnyValues returns a command with [anyValue] in place of each variable. It returns
// the command as it is, and false, if a value could be more than a value: the program, the
// package or its release, a bridge's URL, a variable's name, an option or part of a script.
func withAnyValues(c launch.Command) (launch.Command, bool) {
	filled := slices.Clone(c)
	for i, word := range c {
		if hosts.HasVariable(word) {
			filled[i] = plainVariable.ReplaceAllLiteralString(word, anyValue)
		}
	}
	l := launch.Read(filled.WithBareNames(launch.AnyPath))
	words, assignments := filled.Unwrap(launch.AnyPath)
	if written, _ := c.Unwrap(launch.AnyPath); len(written) != len(words) {
		return c, false // the wrapper itself fills it in, as cmd does %NAME%, and reads the value as a script
	}
	for i, word := range filled {
		// A bridge's arguments, such as its headers, are not judged.
		if !hosts.HasVariable(c[i]) || l.Kind == launch.KindBridge && word != l.URL && slices.Contains(l.Args, word) {
			continue
		}
		inScript := !slices.Contains(words, word) && !slices.Contains(assignments, word)
		hidesOption := word[0] != '-' && strings.HasPrefix(strings.ReplaceAll(word, anyValue, ""), "-") // if the value is empty
		if inScript || hidesOption || hosts.HasVariable(word) {
			return c, false
		}
	}
	names := slices.Concat(l.Env, []string{words[0], l.Program, l.URL})
	if l.Kind == launch.KindPackage || l.Kind == launch.KindBridge && l.Launcher != "" {
		names = append(names, l.Packages[0].String())
	}
	if slices.ContainsFunc(names, isFilledIn) {
		return c, false
	}
	return filled, true
}
